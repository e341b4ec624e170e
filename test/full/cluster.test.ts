import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api/client.ts';
import { generateKeyFiles } from '../../cli/keys/key-files.ts';
import { writeAgent } from '../support/command.ts';
import { SharedSite } from '../support/gateways.ts';
import { freePort, Site } from '../support/site.ts';

const COUNTING = `state: { sent: 0, got: [] },
  actions: {
    begin(ctx, { to }) { ctx.state.to = to; ctx.every('count', 50); return true; },
    stop(ctx) { ctx.cancel('count'); return ctx.state; } },
  on: { inform(ctx, { content }) { ctx.state.got.push(content); } },
  timers: { count(ctx) { ctx.send({ performative: 'inform', receivers: ['ops@gateway', ctx.state.to], content: ctx.state.sent++ }); } }`;

/** What the manual promises. It is a matter of leases running out, and not of speed. */
const SERVED_AGAIN_WITHIN = 10_000;

const numbersTo = (length) => Array.from({ length }, (_, index) => index);

/** Two gateways that own a device each. The devices keep sending numbers to each other, and to the operator. */
async function busyFleet() {
  const site = await new SharedSite().open();
  const lead = await site.join(undefined, '--trust', 'key.pub', ...site.mqtt);
  const other = await site.join('other', ...site.mqtt);
  await site.untilSharedOut();
  const names = [await site.deviceOn(other), await site.deviceOn(lead)];
  for (const name of names) await site.deploy(name, site.sign(COUNTING, { grants: ['send:*'], accept: ['*'] }));
  for (const [index, name] of names.entries())
    await site.call(`probe@${name}`, 'begin', { to: `probe@${names[1 - index]}` });
  await expect.poll(async () => (await other.api.get('inbox', { after: 40 })).length).toBeGreaterThan(0);
  return { site, lead, other, names };
}

async function inboxOf({ api }) {
  const messages = [];
  for (let page = [{ number: 0 }]; page.length > 0; ) {
    page = await api.get('inbox', { after: page.at(-1).number, limit: 1000 });
    messages.push(...page.map(({ message }) => message));
  }
  return messages;
}

/** Each device answers through this gateway, and all that it ever sent has arrived, once and in order. */
async function expectNothingLost({ site, names }, gateway) {
  const stop = (name) => site.call(`probe@${name}`, 'stop', {}, 2000, gateway.api);
  for (const name of names) await expect.poll(() => stop(name)).toBeDefined();
  for (const [index, name] of names.entries()) {
    const { sent } = await stop(name);
    const reported = (await inboxOf(gateway)).filter(
      ({ sender, inReplyTo }) => sender === `probe@${name}` && !inReplyTo,
    );
    expect(reported.map(({ content }) => content)).toEqual(numbersTo(sent));
    expect((await stop(names[1 - index])).got).toEqual(numbersTo(sent));
  }
}

const ownersSeenBy = async ({ api }, names) =>
  (await api.get('devices')).devices.filter(({ name }) => names.includes(name)).map(({ gateway }) => gateway);

test.each([
  ['lead', 'other'],
  ['other', 'lead'],
])(
  'the %s of two gateways is killed under load: its device moves, and nothing is lost or repeated',
  async (killed, left) => {
    const fleet = await busyFleet();
    await fleet[killed].kill();
    const { url } = fleet[left];
    await expect
      .poll(() => ownersSeenBy(fleet[left], fleet.names), { timeout: SERVED_AGAIN_WITHIN })
      .toEqual([url, url]);
    await expectNothingLost(fleet, fleet[left]);
  },
);

test('a lead that is paused loses its place and its devices, writes nothing more, and comes back as a branch', async () => {
  const fleet = await busyFleet();
  const { lead, other, names } = fleet;
  lead.child.kill('SIGSTOP');
  await expect(other.api.get('devices')).rejects.toThrow(/lead gateway is being replaced/);
  await expect.poll(() => ownersSeenBy(other, names)).toEqual([other.url, other.url]);
  lead.child.kill('SIGCONT');
  await lead.printed(/no longer leads/);
  await expect.poll(async () => (await ownersSeenBy(lead, names)).sort()).toEqual([lead.url, other.url].sort());
  await expectNothingLost(fleet, lead);
});

test('the database crashes and comes back; and a backup of it restores to a folder', async () => {
  const fleet = await busyFleet();
  const { site, lead, other, names } = fleet;
  await site.database.crash();
  for (const { url } of [lead, other]) await expect.poll(async () => (await fetch(`${url}/healthz`)).status).toBe(503);
  await site.database.start();
  await expect.poll(() => ownersSeenBy(other, names)).toEqual([expect.any(String), expect.any(String)]);
  await expectNothingLost(fleet, other);

  await site.say('backup', 'fleet.backup', '--data', 'other');
  await site.refuses(/holds a fleet already/, 'restore', 'fleet.backup', '--store', site.database.url);
  await Promise.all([lead.kill(), other.kill()]);
  await site.say('restore', 'fleet.backup', '--data', 'restored', '--confirm');
  await site.gateway('--data', 'restored', ...site.mqtt);
  await expectNothingLost(fleet, { api: new ApiClient({ data: site.path('restored') }) });
});

test('a fleet is moved to PostgreSQL, and managed through a gateway that does not lead, with a line of its own', async () => {
  const site = await new SharedSite().open();
  const store = ['--store', site.database.url];
  const embedded = await site.gateway(...site.mqtt);
  await site.connectedDevice('old', ...site.mqtt);
  await site.deploy('old');
  expect(await site.call('probe@old', 'note', { number: 7 })).toBe(1);
  await site.refuses(/in use by process/, 'migrate', ...store);
  await embedded.kill('SIGTERM');
  await site.refuses(/holds a fleet of its own/, 'gateway', ...store);
  await site.say('migrate', ...store);

  generateKeyFiles(site.path('stranger'));
  await site.refuses(/have pinned the key/, 'gateway', ...store, '--data', 'wrong', '--trust', 'stranger.pub');
  await site.join(undefined, ...site.mqtt);
  const other = await site.join('other', ...site.mqtt);
  await site.connectedDevice('wired', '--serial', other.line);
  await site.say('deploy', writeAgent(''), '--to', 'wired', '--data', 'other');
  expect(await site.call('probe@old', 'get', {}, 45_000, other.api)).toEqual([7]);
  expect(await site.say('ls', '--data', 'other')).toMatch(
    new RegExp(`wired .* online .* ${new URL(other.url).host} [^]*probe@wired`),
  );
});

test("the owner's token is replaced for all gateways by deleting it at one", async () => {
  const site = await new SharedSite().open();
  const lead = await site.join(undefined, '--trust', 'key.pub', ...site.mqtt);
  const other = await site.join('other', ...site.mqtt);
  const file = site.path('.midge/gateway/api-token');
  const old = new ApiClient({ gateway: other.url, token: readFileSync(file, 'utf8').trim() });
  await lead.kill('SIGTERM');
  await other.printed(/leads the fleet/);
  rmSync(file);
  await site.join(undefined, ...site.mqtt);
  await expect.poll(() => old.get('devices').catch(({ code }) => code)).toBe('denied');
  for (const { api } of [site, other]) expect(await api.get('devices')).toMatchObject({ devices: [] });
});

test('connections to the database that go silent are replaced', async () => {
  const site = await new SharedSite().open();
  const silence = await site.reachDatabaseThroughProxy();
  await site.join(undefined, '--trust', 'key.pub', ...site.mqtt);
  await site.connectedDevice('pi', ...site.mqtt);
  await site.deploy('pi');
  silence();
  await expect.poll(() => site.call('probe@pi', 'get', {}, 2000)).toEqual([]);
});

test('mistakes in setting up a gateway are refused at once, and one that cannot lead lets another', async () => {
  const site = await new SharedSite().open();
  const store = ['gateway', '--store', site.database.url, '--port', '0'];
  const lead = await site.join(undefined, '--trust', 'key.pub', ...site.mqtt);
  await site.refuses(/is in use by the gateway at http/, ...store);
  await site.refuses(/is in PostgreSQL. Add --store/, 'gateway', '--trust', 'key.pub');
  await site.refuses(/--advertise http:/, ...store, '--data', 'new', '--advertise', 'localhost:7400');
  await site.refuses(/cannot read none.json/, ...store, '--data', 'new', '--overlay', 'none.json');

  const unfit = await site.join('unfit', '--mqtt-port', new URL(site.mqtt[1]).port);
  await unfit.printed(/serves no device over MQTT/);
  const fit = await site.join('fit', ...site.mqtt);
  await lead.kill();
  await Promise.all([unfit.printed(/could not take the lead/), fit.printed(/leads the fleet/)]);
  await expect.poll(() => unfit.api.get('devices')).toMatchObject({ devices: [] });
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
