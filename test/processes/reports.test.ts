import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { jsonLines } from '../support/command.ts';
import { Site } from '../support/site.ts';

/** Answers each delivery with whatever `status` is then. */
async function startReceiver() {
  const receiver = { status: 200, attempts: [] };
  const server = createServer(async (request, response) => {
    const { status } = receiver;
    receiver.attempts.push({ status, headers: request.headers, body: await text(request) });
    response.writeHead(status, { location: '/elsewhere' }).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(receiver, { url: `http://127.0.0.1:${server.address().port}/hook/private-path` });
}

const fileByVoice = (site, notes) =>
  site.api.call('POST', 'reports', { kind: 'flood', severity: 'low', notes, position: { lat: 1, lon: 1 } });

test('a coordinator files, follows, answers and exports reports', async () => {
  const site = new Site();
  await site.gateway();
  const follower = site.start('reports', '--kind', 'flood', '--follow');
  await site.say(
    'reports',
    'file',
    'flood',
    '--severity',
    'high',
    '--position',
    '-13.3,-87.2',
    '--notes',
    'a\n2  new\u001b[2J',
  );
  await follower.printed(/^1 {2}new .* high {2}flood {2}gateway {2}-13.30000,-87.20000 {2}"a\\n2 new\\u001b\[2J"$/m);
  await fileByVoice(site, 'second');
  expect(await site.say('reports', 'ack', '1')).toMatch(/acknowledged by/);
  await follower.printed(/^1 {2}acknowledged/m);
  const [open, map] = await Promise.all([
    site.say('reports', '--no-acknowledged', '--since', '1h', '--json'),
    site.say('reports', 'export', 'geojson', '--newest'),
    site.refuses(/"bbox" is wrong: expected WEST,SOUTH,EAST,NORTH/, 'reports', 'export', 'csv', '--bbox', '1,2'),
    site.refuses(/there is no report 9/, 'reports', 'reply', '9', 'hello'),
  ]);
  expect(jsonLines(open)).toMatchObject([{ number: 2 }]);
  expect(JSON.parse(map).features).toMatchObject([{ id: 2 }, { id: 1 }]);
});

test('the webhook delivers reports and alerts, signed and in order, through failures and a kill', async () => {
  const site = new Site();
  const receiver = await startReceiver();
  receiver.status = 307;
  const first = await site.gateway('--webhook', receiver.url);
  await site.say('deploy', resolve('firmware-bundles/watch'), '--to', 'gateway');
  for (const notes of ['one', 'twö', 'three']) await fileByVoice(site, notes);
  await site.api.get('alerts', { wait: 30_000 });
  await expect.poll(() => receiver.attempts.length).toBeGreaterThan(1);
  expect(await site.api.get('webhook')).toMatchObject({ queued: 4, problem: 'it answered 307' });
  await first.kill();
  receiver.status = 204;
  const second = await site.gateway();
  await expect.poll(async () => (await site.api.get('webhook')).queued).toBe(0);

  const secret = readFileSync(site.path('.midge/gateway/webhook-secret'), 'utf8').trim();
  const taken = receiver.attempts.filter(({ status }) => status === 204);
  expect(taken.map(({ body, headers }) => new Webhook(secret).verify(body, headers))).toMatchObject([
    { type: 'report.filed', data: { notes: 'one' } },
    { type: 'report.filed', data: { notes: 'twö' } },
    { type: 'report.filed', data: { notes: 'three' } },
    { type: 'alert.raised', data: { reports: [1, 2, 3] } },
  ]);
  expect(taken[0].headers['webhook-id']).toBe(receiver.attempts[0].headers['webhook-id']);
  const printed = JSON.stringify([first.output, second.output]);
  expect([printed.includes(secret.slice(6)), printed.includes('private-path')]).toEqual([false, false]);
  expect(await site.say('alerts')).toMatch(/"3 flood reports within 5 km in 60 minutes" {2}reports 1, 2, 3$/);
});

test('a receiver that is gone is left alone, and a bad secret is refused without being shown', async () => {
  const site = new Site();
  const receiver = await startReceiver();
  receiver.status = 410;
  const gateway = await site.gateway('--webhook', receiver.url);
  await fileByVoice(site, 'one');
  await gateway.printed(/answered 410. Events wait until the gateway starts again/);
  await gateway.kill();
  site.options.env.MIDGE_WEBHOOK_SECRET = 'hunter2';
  await site.refuses(
    /^error: MIDGE_WEBHOOK_SECRET must hold "whsec_"(?!.*hunter2)/,
    'gateway',
    '--port',
    '0',
    ...site.ports,
  );
  await site.gateway('--no-webhook');
  expect(await site.api.get('webhook')).toEqual({ origin: null, queued: 0, problem: null });
});
