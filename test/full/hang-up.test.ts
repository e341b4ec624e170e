import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { inTerminal, MIDGE_COMMAND } from '../support/pseudo-terminal.ts';
import { Site } from '../support/site.ts';

/** Types a command at a shell's prompt. As when ssh drops, a hang-up reaches it twice: from the shell and the kernel. */
function typeAtPrompt(site, command) {
  writeFileSync(site.path('job'), `trap : HUP; ${MIDGE_COMMAND} ${command}; echo $? > exit-code`);
  const terminal = inTerminal('exec bash --norc', site.options);
  terminal.type('sh job\n');
  return terminal;
}

async function exitCodeAfterHangUp(site, terminal) {
  const read = () => readFileSync(site.path('exit-code'), 'utf8');
  await terminal.hangUp();
  await expect.poll(read).toMatch(/\n/);
  return Number(read());
}

test('a gateway ends in good order when its terminal hangs up', async () => {
  const site = new Site();
  const terminal = typeAtPrompt(site, 'gateway --trust key.pub --port 0 --mqtt-port 0 --line-port 0');
  await terminal.shows(/is ready/);
  expect(await exitCodeAfterHangUp(site, terminal)).toBe(0);
});

test.each(['--screen', '--no-screen'])(
  'a device with %s leaves its relay off when its terminal hangs up',
  async (view) => {
    const site = new Site();
    const relay = () => readFileSync(site.path('relay'), 'utf8');
    writeFileSync(site.path('relay'), '0\n');
    writeFileSync(site.path('io.json'), JSON.stringify({ outputs: { relay: { driver: 'file', path: 'relay' } } }));
    await site.gateway();
    const link = `--join ${await site.token('pi')} --mqtt ${site.addresses.mqtt}`;
    const terminal = typeAtPrompt(site, `device ${link} --config io.json ${view}`);
    await terminal.shows(/online|is connected/);
    await site.say('deploy', resolve('firmware-bundles/relay'), '--to', 'pi');
    await site.call('relay@pi', 'on');
    expect(relay()).toBe('1\n');
    expect([await exitCodeAfterHangUp(site, terminal), relay()]).toEqual([0, '0\n']);
  },
);
