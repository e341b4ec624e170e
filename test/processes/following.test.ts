import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { Site } from '../support/site.ts';

const TALKER = `
  start(ctx, { reason }) { for (const word of ['one', 'two', 'three', 'four']) console.log('said', reason, word); },
  actions: { say(ctx, { word, times = 1 }) { while (times--) console.log('said', word); } }`;

const saidIn = ({ output }) => output.stdout.match(/(?<=said ).*/g);
const start = (reason) => ['one', 'two', 'three', 'four'].map((word) => `${reason} ${word}`);

test('a log is followed through restarts of the gateway and of the device, and no line is lost or repeated', async () => {
  const site = new Site();
  let gateway = await site.gateway();
  const device = await site.connectedDevice('pi', '--mqtt', site.addresses.mqtt);
  await site.deploy('pi', site.sign(TALKER), { probation: 0 });
  const follower = site.start('logs', 'probe@pi', '--follow');
  const own = site.start('logs', 'gateway', '--follow');
  await Promise.all([follower.printed(/install four/), own.printed(/pi is connected/)]);

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    await gateway.kill(signal);
    await site.call('probe', 'say', { word: signal }, undefined, site.apiOf('pi'));
    gateway = await site.gateway();
    await follower.printed(new RegExp(`said ${signal}`));
  }
  await expect.poll(() => own.output.stdout.match(/pi is connected/g).length).toBe(3);

  await device.kill();
  await site.connectedDevice('pi', '--mqtt', site.addresses.mqtt);
  await site.call('probe@pi', 'say', { word: 'more', times: 9 });
  await expect
    .poll(() => saidIn(follower))
    .toEqual([...start('install'), 'SIGTERM', 'SIGKILL', ...start('boot'), ...Array(9).fill('more')]);
  expect(follower.output.stderr.match(/has restarted/g)).toHaveLength(1);
}, 120_000);

test('the other followers go on through a restart too, and print nothing twice', async () => {
  const site = new Site();
  const gateway = await site.gateway();
  const teller = `actions: { tell(ctx, { word }) {
    const inform = (ontology, content) => ctx.send({ performative: 'inform', receivers: ['ops@gateway'], ontology, content });
    ctx.report({ kind: 'flood', severity: 'low', place: word });
    inform('midge-alert', { text: word, severity: 'low' });
    inform('midge-telemetry', { series: { note: [Date.now(), word] } });
    inform('chat', word);
  } }`;
  await site.deploy('gateway', site.sign(teller, { grants: ['report', 'send:ops@gateway'] }), { probation: 0 });
  const followers = ['reports', 'alerts', 'telemetry', 'inbox'].map((verb) => site.start(verb, '--follow'));
  async function tell(word) {
    await site.call('probe@gateway', 'tell', { word });
    await Promise.all(followers.map((follower) => follower.printed(new RegExp(word))));
  }
  await tell('earlier');
  await gateway.kill('SIGTERM');
  await site.gateway();
  await tell('later');
  for (const { output } of followers) expect(output.stdout.match(/earlier|later/g)).toEqual(['earlier', 'later']);
});

test('a follower of reports outlasts an outage that begins just after its list', async () => {
  const list = JSON.stringify({ reports: [], next: null, change: 0 });
  const server = createServer(({ url, socket }, response) =>
    url.startsWith('/v1/reports/changes')
      ? socket.destroy()
      : response.writeHead(200, { 'content-type': 'application/json' }).end(list),
  ).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const there = ['--gateway', `http://127.0.0.1:${server.address().port}`, '--token', 'any'];
  const follower = new Site().start('reports', '--follow', ...there);
  expect(await follower.printed(/Trying again/)).toBeTruthy();
});

test.each([
  ['whose connection breaks', ({ socket }) => socket.destroy(), /cannot reach/],
  ['that a proxy gives up on', (_, response) => response.writeHead(504).end('Timed out'), /answered 504, and not/],
])('a change %s is of unknown outcome, and a read is only unreachable', async (_, answer, unreachable) => {
  const server = createServer(answer).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const there = ['--gateway', `http://127.0.0.1:${server.address().port}`, '--token', 'any'];
  await new Site().refuses(/not known whether this was done/, 'send', 'relay@pi', 'on', ...there);
  await new Site().refuses(unreachable, 'ls', ...there);
});
