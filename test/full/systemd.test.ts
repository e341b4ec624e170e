import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { launch } from '../support/command.ts';
import { program } from '../support/programs.ts';
import { Site } from '../support/site.ts';

test('systemd finds nothing wrong with either unit', async () => {
  const site = new Site();
  const commands = {
    gateway: ['--trust', 'key.pub'],
    device: ['--data', site.home, '--serial', '/dev/serial/by-id/usb-100% "FTDI"?baud=9600'],
  };
  for (const [role, args] of Object.entries(commands)) {
    const file = site.path(`midge-${role}.service`);
    writeFileSync(file, await site.say(role, ...args, '--print-unit'));
    const { status, stderr } = spawnSync(program('systemd-analyze', 'systemd'), ['verify', file], { encoding: 'utf8' });
    expect([status, stderr]).toEqual([0, expect.not.stringContaining('midge')]);
  }
});

test('a device says that it is ready, and then keeps saying that it is alive', async () => {
  const site = new Site();
  const socket = site.path('notify');
  program('systemd-notify', 'systemd');
  // Not socat, which would keep the descriptor that systemd-notify waits to see closed.
  const listener = `use Socket; $| = 1; socket(S, AF_UNIX, SOCK_DGRAM, 0); bind(S, pack_sockaddr_un($ARGV[0])) or die;
    print "listening\\n"; print while defined recv(S, $_, 4096, 0)`;
  const manager = launch(program('perl', 'perl-base'), ['-e', listener, socket]);
  await manager.printed(/listening/);
  await site.gateway();
  Object.assign(site.options.env, { NOTIFY_SOCKET: socket, WATCHDOG_USEC: '300000' });
  const device = await site.device('pi-1', '--mqtt', site.addresses.mqtt);
  await manager.printed(/READY=1.*WATCHDOG=1.*WATCHDOG=1/s);
  expect(await device.kill('SIGTERM')).toMatchObject({ code: 0, stderr: expect.not.stringContaining('systemd') });
});
