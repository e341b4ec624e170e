import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api-client.ts';
import { startPostgres } from '../support/postgres.ts';
import { startMosquitto } from '../support/programs.ts';
import { freePort, Site } from '../support/site.ts';

const DEVICES = ['pi-1', 'pi-2'];
const COUNTING = `state: { next: 0 }, start(ctx) { ctx.every('count', 20); }, actions: { stop(ctx) { ctx.cancel('count'); return ctx.state.next; } },
  timers: { count(ctx) { ctx.send({ performative: 'inform', receivers: ['ops@gateway'], content: ctx.state.next++ }); } }`;

/** A fleet that began on an embedded store, was moved to PostgreSQL, and has two gateways and devices that keep sending. */
async function movedFleet() {
  const [site, database, port] = [new Site(), await startPostgres(), await freePort()];
  const mqtt = ['--mqtt', `mqtt://127.0.0.1:${port}`];
  await startMosquitto(`listener ${port} 127.0.0.1\nallow_anonymous true`);
  const embedded = await site.gateway(...mqtt);
  for (const name of DEVICES) await site.connectedDevice(name, ...mqtt);
  await site.deploy('all', site.sign(COUNTING, { grants: ['send:ops@gateway'] }));
  await site.refuses(/in use by process/, 'migrate', '--store', database.url);
  await embedded.kill('SIGTERM');
  await site.say('migrate', '--store', database.url);

  const start = async (data) => {
    const gateway = site.start('gateway', '--store', database.url, '--data', data, '--port', '0', ...mqtt);
    await gateway.printed(/is ready|stands by/);
    return { ...gateway, api: new ApiClient({ data: site.path(data) }) };
  };
  return { site, database, first: await start('.midge/gateway'), second: await start('second') };
}

/** Each device answers through this gateway, and all that it ever sent is there, once and in order. */
async function expectNothingLost(site, { api }) {
  for (const name of DEVICES) {
    const stop = () => site.call(`probe@${name}`, 'stop', {}, 2000, api);
    await expect.poll(stop).toBeGreaterThan(0);
    const sent = await stop();
    const received = [];
    for (let page = [{ number: 0 }]; page.length > 0; ) {
      page = await api.get('inbox', { after: page.at(-1).number, limit: 1000 });
      received.push(
        ...page
          .map(({ message }) => message)
          .filter(({ sender, inReplyTo }) => sender === `probe@${name}` && !inReplyTo),
      );
    }
    expect(received.map(({ content }) => content)).toEqual(Array.from({ length: sent }, (_, index) => index));
  }
}

const untilBusy = ({ api }) =>
  expect.poll(async () => (await api.get('inbox', { after: 100 })).length).toBeGreaterThan(0);

test('one of two gateways is killed under load: the other takes its devices, and nothing is lost or repeated', async () => {
  const { site, first, second } = await movedFleet();
  await untilBusy(second);
  expect(await site.say('ls', '--data', 'second')).toMatch(/pi-1 +pi +\S+ +online[\s\S]*probe@pi-2/);
  await first.kill();
  await second.printed(/is ready/);
  await expectNothingLost(site, second);
});

test('a gateway that was paused while another took over writes nothing more, and stands by', async () => {
  const { site, first, second } = await movedFleet();
  await untilBusy(first);
  first.child.kill('SIGSTOP');
  await second.printed(/is ready/);
  first.child.kill('SIGCONT');
  await first.printed(/stands by/);
  await expectNothingLost(site, first);
});

test('the database crashes and comes back; and a backup of it restores to a folder', async () => {
  const { site, database, first, second } = await movedFleet();
  await untilBusy(first);
  await database.crash();
  await first.printed(/lost its database/);
  await database.start();
  await expectNothingLost(site, second);
  await site.say('backup', 'fleet.backup', '--data', 'second');
  await site.refuses(/holds a fleet already/, 'restore', 'fleet.backup', '--store', database.url);
  await Promise.all([first.kill(), second.kill()]);
  await site.say('restore', 'fleet.backup', '--data', 'restored');
  await site.gateway('--data', 'restored');
  expect(await site.say('ls', '--data', 'restored')).toContain('probe@pi-2');
});

test("a database's password is never printed", async () => {
  const { code, stderr } = await new Site().run(
    'gateway',
    '--store',
    `postgres://midge:hunter2@127.0.0.1:${await freePort()}/fleet`,
  );
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/^error: cannot use PostgreSQL at 127\.0\.0\.1:\d+: connection refused\.\n$/),
  ]);
});
