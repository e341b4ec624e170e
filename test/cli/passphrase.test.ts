import { generateKeyPairSync } from 'node:crypto';
import { chownSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { readSecretKey } from '../../cli/keys/key-files.ts';
import { Site } from '../support/site.ts';

const [OLD, NEW] = ['plenty of words here', 'quelques mots déjà'];
const RELAY = resolve('firmware-bundles/relay');

test('a key of 0.1.0 still opens, with advice, and can be locked anew', async () => {
  const site = new Site();
  const { privateKey } = generateKeyPairSync('ed25519');
  const lock = { cipher: 'aes-256-cbc', passphrase: OLD };
  writeFileSync(site.path('old.key'), privateKey.export({ type: 'pkcs8', format: 'pem', ...lock }));
  const secretKey = readSecretKey(site.path('old.key'), OLD);
  const build = () => site.run('build', RELAY, '--key', 'old.key');
  Object.assign(site.options.env, { MIDGE_PASSPHRASE: OLD, MIDGE_NEW_PASSPHRASE: NEW });
  expect(await build()).toMatchObject({ code: 0, stderr: expect.stringContaining('midge passphrase old.key') });
  await site.say('passphrase', 'old.key');
  await site.refuses(/not the passphrase of old\.key/, 'passphrase', 'old.key');
  site.options.env.MIDGE_PASSPHRASE = NEW;
  expect(await build()).toMatchObject({ code: 0, stderr: '' });
  expect([readSecretKey(site.path('old.key'), NEW), statSync(site.path('old.key')).mode & 0o777]).toEqual([
    secretKey,
    0o600,
  ]);
});

test('an open key is locked where it lies, behind a link too, and a refusal leaves it as it was', async () => {
  const site = new Site();
  const [pem, secretKey] = [readFileSync(site.path('key'), 'utf8'), readSecretKey(site.path('key'))];
  symlinkSync('key', site.path('link'));
  await site.refuses(/Set MIDGE_NEW_PASSPHRASE/, 'passphrase', 'link');
  site.options.env.MIDGE_NEW_PASSPHRASE = 'short';
  await site.refuses(/12 characters/, 'passphrase', 'link');
  await site.refuses(/is a public key/, 'passphrase', 'key.pub');
  expect(readFileSync(site.path('key'), 'utf8')).toBe(pem);
  site.options.env.MIDGE_NEW_PASSPHRASE = NEW;
  await site.say('passphrase', 'link');
  expect(readFileSync(site.path('key'), 'utf8')).toContain('ENCRYPTED');
  expect([readSecretKey(site.path('key'), NEW), readdirSync(site.home)]).toEqual([
    secretKey,
    ['key', 'key.pub', 'link'],
  ]);
});

test.runIf(process.getuid() === 0)('a key that is locked under sudo keeps its owner', async () => {
  const site = new Site();
  chownSync(site.path('key'), 1234, 1234);
  site.options.env.MIDGE_NEW_PASSPHRASE = NEW;
  await site.say('passphrase', 'key');
  expect(statSync(site.path('key'))).toMatchObject({ uid: 1234, gid: 1234 });
});
