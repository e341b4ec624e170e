import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { jsonLines, midge } from '../support/command.ts';
import { Site } from '../support/site.ts';

/** Answers each delivery with whatever `status` is then, or with what `statusFor` gives for its body. */
async function startReceiver() {
  const receiver = { status: 200, attempts: [] };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const status = receiver.statusFor?.(body) ?? receiver.status;
    receiver.attempts.push({ status, headers: request.headers, body });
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
  expect(await site.api.get('webhook')).toEqual({ origin: null, queued: 0, setAside: 0, problem: null });
});

test('an event that the receiver always refuses holds up no other, and is not lost', async () => {
  const site = new Site();
  const receiver = await startReceiver();
  const taken = () =>
    receiver.attempts.filter(({ status }) => status === 200).map(({ body }) => JSON.parse(body).data.notes);
  receiver.statusFor = (body) => (body.includes('odd') ? 422 : 200);
  const gateway = await site.gateway('--webhook', receiver.url);
  for (const notes of ['one', 'odd', 'two', 'three']) await fileByVoice(site, notes);
  await gateway.printed(/set aside, since it answered 422/);
  await expect.poll(() => site.api.get('webhook')).toMatchObject({ queued: 0, setAside: 1, problem: null });
  expect(taken()).toEqual(['one', 'two', 'three']);
  await gateway.kill();
  receiver.statusFor = undefined;
  await site.gateway();
  await expect.poll(() => site.api.get('webhook')).toMatchObject({ setAside: 0 });
  expect(taken()).toEqual(['one', 'two', 'three', 'odd']);
});

test('a call that gives a field twice, or a body that is no object, is refused and does nothing', async () => {
  const site = new Site();
  const [, url] = await site
    .start('gateway', '--trust', 'key.pub', '--port', '0', '--mqtt-port', '0', '--json')
    .printed(/"url":"(.*?)"/);
  const token = readFileSync(site.path('.midge/gateway/api-token'), 'utf8').trim();
  const post = async (path, body, type = 'application/json') => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': type };
    const response = await fetch(`${url}/v1/${path}`, { method: 'POST', headers, body });
    return `${response.status} ${(await response.json()).message}`;
  };
  const flood = '"kind":"flood","severity":"critical"';
  expect(await post('reports', `{${flood},"severity":"low"}`)).toMatch(/^400 .*"severity" is given twice/);
  expect(await post('reports', `{${flood},"details":{"a":1,"\\u0061":2}}`)).toMatch(/^400 .*"a" is given twice/);
  expect(await post('reports?severity=low', `{${flood}}`)).toMatch(/^400 "severity" is given twice/);
  expect(await post('reports/1/acknowledge', '{"number":2}')).toMatch(/^400 "number" is given twice/);
  expect(await post('reports/1/acknowledge', '[]')).toMatch(/^400 the body must be a JSON object/);
  expect(await post('reports/1/acknowledge', '{"id":"x"}', 'text/plain')).toMatch(/^400 the body must be/);
  expect(await post('reports', Buffer.from(`{${flood},"place":"Río"}`, 'latin1'))).toMatch(/^400 .*UTF-8/);
  const part = (type, text) => `--x\r\ncontent-type: application/agent-${type}\r\n\r\n${text}\r\n`;
  const agent = `${part('attributes', '{"to":"a","to":"b"}')}${part('code', '.')}--x--`;
  expect(await post('agents', agent, 'application/agent; boundary=x')).toMatch(/^400 .*"to" is given twice/);
  expect(await post('reports', `\ufeff{${flood}}`)).toMatch(/^200/);
  expect(await site.api.get('reports/counts')).toMatchObject({ total: 1 });
});

test('a retention that would erase nearly everything is refused', async () => {
  const gateway = ['gateway', '--trust', 'key.pub', '--port', '0', '--mqtt-port', '0'];
  await new Site().refuses(/--keep-reports is only 6 m. The least is 1h/, ...gateway, '--keep-reports', '6m');
});

test('the command shows what a correction changed, packs reports for ATAK, and sends a keyed reply once', async () => {
  const site = new Site();
  await site.gateway();
  const seen = ['--observed', '2020-01-01T00:00Z'];
  const [{ id }] = jsonLines(await site.say('reports', 'file', 'Inundación', '--severity', 'low', ...seen, '--json'));
  await site.say('reports', 'file', 'Inundación', '--severity', 'high', '--notes', 'Rising', ...seen, '--corrects', id);
  const reply = () => site.say('reports', 'reply', '1', 'Go on', '--idempotency-key', 'first-reply');
  await reply();
  await reply();
  expect(await site.say('reports', 'show', '1')).toMatch(
    /corrected .* inundación .*\n {4}severity: "low" -> "high"\n {4}notes: none -> "Rising"\n.*"Go on"$/,
  );
  await fileByVoice(site, 'Located');
  const exporting = site.start('reports', 'export', 'cot');
  await exporting.printed(/report-2\.cot/);
  await exporting.printed(/Reports with no position: 1\./);
});

test('a reply whose answer is lost says how to repeat it safely', async () => {
  const keys = [];
  const server = createServer((request) => keys.push(request.headers['idempotency-key']) && request.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const gateway = ['--gateway', `http://127.0.0.1:${server.address().port}`, '--token', 'any'];
  const { stderr } = await midge(['reports', 'reply', '1', 'Go on', ...gateway]);
  expect(stderr).toContain(`may have been done. To repeat it safely, add --idempotency-key ${keys[0]}`);
});

test('an alert that was acknowledged is listed, and can be reopened', async () => {
  const site = new Site();
  await site.gateway();
  await site.say('deploy', resolve('firmware-bundles/watch'), '--to', 'gateway');
  for (const notes of ['one', 'two', 'three']) await fileByVoice(site, notes);
  await site.api.get('alerts', { wait: 30_000 });
  expect(await site.say('alerts', 'ack', '1')).toContain('midge alerts reopen 1');
  expect(await site.say('alerts', 'reopen', '1')).toBe('Reopened as alert 2.');
  expect(await site.say('alerts', 'acknowledged')).toMatch(/^1 .*"3 flood.* acknowledged by owner at .*reopened as 2$/);
});
