import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { encodeCbor } from '../../runtime/encoding/cbor.ts';
import { LOSSES } from '../../runtime/store/damage.ts';
import { sortable } from '../../runtime/store/store.ts';
import { Field, shipped } from '../support/field.ts';
import { DAY } from '../support/world.ts';

const flood = (place) => ({ kind: 'flood', severity: 'low', place, position: { lat: 1, lon: 1 } });
const total = async (field, filter) => (await field.api('GET /v1/reports/counts', filter)).total;

/** Leaves the store as a repair does that could not save these rows. */
async function lose({ gateway, world }, ...keys) {
  const { journal } = gateway.node.services;
  for (const key of keys) journal.delete(key);
  journal.put(LOSSES.key, encodeCbor(keys));
  await world.run(journal.committed());
  await gateway.reboot();
}

/** @returns whether it has failed yet */
function failOneRead({ gateway: { disk } }, prefix) {
  const get = disk.get.bind(disk);
  let hasFailed = false;
  disk.get = async (partition, key) => {
    if (hasFailed || !key.startsWith(prefix)) return get(partition, key);
    hasFailed = true;
    throw new Error('no answer');
  };
  return () => hasFailed;
}

test('rows that follow from the log are made again once they are lost', async () => {
  const field = await Field.start();
  const [corrects] = field.store(Array.from({ length: 1100 }, () => flood('Ford')));
  field.store([{ ...flood('Mill'), corrects }]);
  await total(field);
  const report = await field.api('POST /v1/reports/:number/acknowledge', { number: 1 });
  await lose(field, `report-index/words/${sortable(0)}`, `report-card/${sortable(1)}`);
  expect([await total(field, { text: 'ford' }), await total(field, { acknowledged: 'true' })]).toEqual([1099, 1]);
  expect(await field.api('GET /v1/reports/:number', { number: 1 })).toMatchObject({
    ...report,
    history: [{ type: 'filed' }, { type: 'corrected' }, { type: 'acknowledged' }],
  });
});

test('a lost entry of the log costs only its own report, whose number is not used again', async () => {
  const field = await Field.start();
  await field.file(flood('A'), flood('B'));
  await field.api('POST /v1/reports/:number/acknowledge', { number: 1 });
  await field.file(flood('C'));
  await lose(field, `report-log/${sortable(1)}`, `report-log/${sortable(4)}`);
  await field.gateway.reboot();
  await field.file(flood('D'));
  const { reports, change } = await field.api('GET /v1/reports');
  expect([reports.map(({ number, place }) => number + place), change, await total(field)]).toEqual([
    ['2B', '4D'],
    5,
    2,
  ]);
});

test('an agent that follows reports gets them all, though a read fails', async () => {
  const field = await Field.start();
  const { world, gateway } = field;
  await world.install(gateway, await shipped('watch'));
  await world.run(gateway.node.host.stop('watch'));
  field.store([
    ...Array.from({ length: 400 }, () => ({ kind: 'road', severity: 'low' })),
    ...['A', 'B', 'C'].map(flood),
  ]);
  await total(field);
  const hasFailed = failOneRead(field, 'report-log/');
  await world.run(gateway.node.host.start('watch'));
  expect(await field.api('GET /v1/alerts', { wait: 60_000 })).toMatchObject([{ reports: [401, 402, 403] }]);
  expect(hasFailed()).toBe(true);
});

test('the webhook goes on after a read that fails, and past an event that is lost', async () => {
  const places = [];
  const server = createServer(async (request, response) => {
    places.push((await json(request)).data.place);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const field = await Field.start();
  const { webhook } = field.gateway.up;
  webhook.start(`http://127.0.0.1:${server.address().port}/`, () => new Uint8Array(32));
  const hasFailed = failOneRead(field, 'webhook-event/');
  for (const place of ['A', 'B', 'C']) webhook.publish('report.filed', { place });
  field.gateway.node.services.journal.delete(`webhook-event/${sortable(2)}`);
  await expect
    .poll(() => field.world.pass(100).then(() => webhook.status()))
    .toMatchObject({ queued: 0, problem: null });
  expect([places, hasFailed()]).toEqual([['A', 'C'], true]);
});

test('after a crash in mid-session, an alert does not claim to know how long a device has been silent', async () => {
  const field = await Field.start();
  field.link.isCut = true;
  await field.gateway.reboot();
  const started = new Date(field.world.clock.wall()).toISOString().slice(0, 19);
  await field.world.pass(DAY + 60_000);
  expect(await field.api('GET /v1/alerts')).toMatchObject([
    { text: expect.stringContaining(`handheld has been silent since the gateway started, at ${started}`) },
  ]);
});
