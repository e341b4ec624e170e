import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { connectAsync } from 'mqtt';
import { expect, onTestFinished, test } from 'vitest';
import { seededRandom } from '../../runtime/base/seeded-random.ts';
import { certificate, plugIn, program, startMosquitto } from '../support/programs.ts';
import { freePort, Site } from '../support/site.ts';

const open = (port) => `listener ${port} 127.0.0.1\nallow_anonymous true`;

/** Notes each number, and passes it back to the operators in the same turn. */
const RELAY = `state: { numbers: [] }, actions: { get: (ctx) => ctx.state.numbers },
  on: { inform(ctx, message) { ctx.state.numbers.push(message.content); ctx.reply(message, 'inform', message.content); } }`;

test.each(['serial', 'mqtt'])(
  'over %s, kill -9 of either end or of the link loses and repeats nothing',
  { timeout: 180_000 },
  async (kind) => {
    const site = new Site();
    const port = await freePort();
    const [near, far] =
      kind === 'serial' ? [site.path('near'), site.path('far')] : [1, 2].map(() => `mqtt://127.0.0.1:${port}`);
    const starters = {
      link: () => (kind === 'serial' ? plugIn(near, far) : startMosquitto(open(port))),
      gateway: () => site.gateway(`--${kind}`, near),
      device: () => site.device('pi', `--${kind}`, far),
    };
    const running = {};
    for (const [name, start] of Object.entries(starters)) running[name] = await start();
    await site.deploy('pi', site.sign(RELAY));

    const random = seededRandom(1);
    const accepted = [];
    let next = 0;
    const send = async () => {
      const message = { performative: 'inform', receivers: ['probe@pi'], content: next++ };
      await site.api.call('POST', 'messages', { message }).then(
        () => accepted.push(message.content),
        () => undefined,
      );
    };
    for (const victim of ['device', 'gateway', 'link', 'gateway', 'device', 'link', 'device', 'gateway']) {
      for (let count = 10 + random() * 30; count > 0; count--) await send();
      await Promise.all([send(), running[victim].kill(victim === 'link' ? 'SIGTERM' : 'SIGKILL')]);
      for (let count = 0; count < 5; count++) await send();
      running[victim] = await starters[victim]();
      await site.call('probe@pi', 'get');
    }

    const numbers = await site.call('probe@pi', 'get');
    expect(accepted.length).toBeGreaterThan(100);
    expect(numbers).toEqual([...new Set([...accepted, ...numbers])].sort((a, b) => a - b));
    expect((await site.api.get('inbox', { limit: 1000 })).map(({ message }) => message.content)).toEqual(numbers);
  },
);

test('a device works as any station of a shared serial port', async () => {
  const site = new Site();
  await plugIn(site.path('near'), site.path('far'));
  await site.gateway('--serial', `${site.path('near')}?stations=3&max-packet=64`);
  for (const station of [2, 3]) {
    const device = await site.connectedDevice(
      `d${station}`,
      '--serial',
      `${site.path('far')}?station=${station}&max-packet=64`,
    );
    await site.deploy(`d${station}`);
    expect(await site.call(`probe@d${station}`, 'note', { number: 1 })).toBe(1);
    expect((await site.statusOf(`d${station}`)).link).toContain(`station ${station}`);
    await device.kill();
  }
});

test('a broker that replays what it saw as retained packets makes nothing run twice', async () => {
  const site = new Site();
  const port = await freePort();
  const url = `mqtt://127.0.0.1:${port}`;
  await startMosquitto(open(port));
  const recorder = await connectAsync(url);
  onTestFinished(() => recorder.endAsync(true));
  const seen = [];
  recorder.on('message', (topic, packet) => seen.push([topic, packet]));
  await recorder.subscribeAsync('acme/site-2/#');
  await site.gateway('--mqtt', `${url}?prefix=acme/site-2`);
  const device = await site.connectedDevice('pi', '--mqtt', site.addresses.mqtt);
  await site.deploy('pi');
  await site.call('probe@pi', 'note', { number: 1 });
  expect(Buffer.concat(seen.map(([, packet]) => packet)).includes('probe')).toBe(false);

  for (const [topic, packet] of seen.splice(0)) await recorder.publishAsync(topic, packet, { retain: true, qos: 1 });
  await device.kill();
  await site.connectedDevice('pi', '--mqtt', site.addresses.mqtt);
  expect(await site.call('probe@pi', 'get')).toEqual([1]);
  expect((await site.statusOf('pi')).dropped).toBeGreaterThan(0);
});

test('mqtts and wss work with a password or a client certificate, and never without checking the broker', async () => {
  const site = new Site();
  const { folder, cert, key } = certificate();
  const passwords = join(folder, 'passwords');
  execFileSync(program('mosquitto_passwd', 'mosquitto'), ['-b', '-c', passwords, 'fleet', 'p@ss word']);
  chmodSync(passwords, 0o644);
  const [withPassword, withCertificate, overWebSocket] = [await freePort(), await freePort(), await freePort()];
  const tls = `cafile ${cert}\ncertfile ${cert}\nkeyfile ${key}`;
  await startMosquitto(`password_file ${passwords}
listener ${withPassword} 127.0.0.1\n${tls}
listener ${withCertificate} 127.0.0.1\n${tls}\nrequire_certificate true\nuse_identity_as_username true
listener ${overWebSocket} 127.0.0.1\nprotocol websockets\nsocket_domain ipv4\n${tls}`);
  const login = 'fleet:p%40ss%20word@127.0.0.1';
  const gateway = await site.gateway('--mqtt', `mqtts://${login}:${withPassword}?ca=${cert}`);
  await site.connectedDevice('a', '--mqtt', `mqtts://127.0.0.1:${withCertificate}?ca=${cert}&cert=${cert}&key=${key}`);
  await site.connectedDevice('b', '--mqtt', `wss://${login}:${overWebSocket}/mqtt?ca=${cert}`);
  for (const name of ['a', 'b']) expect((await site.deploy(name)).counts.probation).toBe(1);

  await (await site.device('c', '--mqtt', `mqtts://${login}:${withPassword}`)).printed(/self.signed certificate/);
  await (await site.device('d', '--mqtt', `mqtts://fleet:wrong@127.0.0.1:${withPassword}?ca=${cert}`)).printed(
    /the broker refused/,
  );
  expect(JSON.stringify(gateway.output) + (await site.say('ls')) + (await site.say('enroll', 'e'))).not.toMatch(
    /p(%40|@)ss/,
  );
});
