import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { generateKeyFiles } from '../../cli/keys/key-files.ts';
import { DAY } from '../../runtime/base/units.ts';
import { ON_LOOPBACK } from '../support/field-gateway.ts';
import { Site } from '../support/site.ts';

const KEY = '.midge/gateway/fleet.key';
const PASSPHRASE = 'plenty of words here';
const FIELD = ['gateway', '--field', '--json', '--phone-port', '0', ...ON_LOOPBACK];
const deploy = ['deploy', resolve('firmware-bundles/status-monitor'), '--key', KEY, '--to', 'all', '--no-wait'];

function newSite() {
  const site = new Site();
  delete site.options.env.MIDGE_KEY;
  site.options.env.MIDGE_PASSPHRASE = PASSPHRASE;
  return site;
}

async function start(site) {
  const gateway = site.start(...FIELD);
  return { ...gateway, phones: JSON.parse((await gateway.printed(/^\{.*\}$/m))[0]).phones };
}

/** Puts the clock of what starts from now on out by so much. */
function putClockOut(site, error) {
  site.options.env.NODE_OPTIONS = `--import=data:text/javascript,{let{now}=Date;Date.now=()=>now()+(${error})}`;
}

test('day one with no terminal and no passphrase says what it needs, and leaves nothing', async () => {
  const site = newSite();
  delete site.options.env.MIDGE_PASSPHRASE;
  await site.refuses(/no terminal to ask at. Set MIDGE_PASSPHRASE/, ...FIELD);
  expect(existsSync(site.path('.midge/gateway'))).toBe(false);
});

test('day one locks the key with a passphrase that it neither prints nor keeps, and day two needs none', async () => {
  const site = newSite();
  const { stdout, stderr } = await (await start(site)).kill('SIGTERM');
  delete site.options.env.MIDGE_PASSPHRASE;
  const stored = readdirSync(site.path('.midge/gateway')).map((name) =>
    readFileSync(site.path('.midge/gateway', name)),
  );
  expect([...stored, stdout, stderr].filter((text) => text.includes(PASSPHRASE))).toEqual([]);
  expect(readFileSync(site.path(KEY), 'utf8')).toContain('ENCRYPTED');

  const second = await start(site);
  await site.refuses(/needs a passphrase/, ...deploy);
  site.options.env.MIDGE_PASSPHRASE = PASSPHRASE;
  expect(await site.run(...deploy)).toMatchObject({ stderr: expect.not.stringContaining('error') });
  expect(await site.say('rollout', 'list')).toMatch(/status-monitor/);
  expect((await second.kill('SIGTERM')).stderr).not.toMatch(/passphrase/);
});

test('the open key of a 0.1.0 folder works, and raises an alert until it is locked', async () => {
  const site = newSite();
  generateKeyFiles(site.path(KEY));
  const first = await start(site);
  expect(await site.say('rollout', 'list')).toContain('sitrep');
  expect(await site.say('alerts')).toContain('can sign code for the fleet');
  expect((await first.kill('SIGTERM')).stderr).toMatch(/Lock it: midge passphrase \S+fleet.key/);
  site.options.env.MIDGE_NEW_PASSPHRASE = PASSPHRASE;
  await site.say('passphrase', KEY);
  expect((await (await start(site)).kill('SIGTERM')).stderr).not.toMatch(/passphrase/);
});

test('a first run with the clock 40 days ahead does not block the next, nor change what phones trust', async () => {
  const site = newSite();
  putClockOut(site, 40 * DAY);
  const first = await start(site);
  expect(Date.parse(first.phones.expiresAt)).toBeGreaterThan(Date.now() + 40 * DAY);
  await first.kill('SIGTERM');
  putClockOut(site, 0);
  expect((await start(site)).phones.setup.fingerprint).toBe(first.phones.setup.fingerprint);
});

test('a first run in 1970 is refused, and the next does all of day one', async () => {
  const site = newSite();
  mkdirSync(site.path('.midge/gateway'), { recursive: true });
  putClockOut(site, -Date.now());
  await site.refuses(/^error: this computer's clock says 1970/, ...FIELD);
  putClockOut(site, 0);
  await start(site);
  expect(await site.say('rollout', 'list')).toContain('sitrep');
});
