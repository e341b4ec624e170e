import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { checkName } from '../../runtime/acl/address.ts';
import { MidgeError, quote, refuse, suggest, within } from '../../runtime/base/errors.ts';
import { readBundle } from '../../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { checkGrant } from '../../runtime/bundle/manifest.ts';
import { signRollbackOrder } from '../../runtime/bundle/rollback-order.ts';
import { fingerprintOf } from '../../runtime/bundle/signed.ts';
import { withPublisher, withRevoked, withRotated } from '../../runtime/bundle/trust-changes.ts';
import { everyPublisher, type Publisher, type TrustList } from '../../runtime/bundle/trust-list.ts';
import { compareVersions } from '../../runtime/bundle/version.ts';
import { writeFile } from '../../runtime/platform/node/files.ts';
import { readPublicKey } from '../../runtime/platform/node/public-key.ts';
import type { ApiOptions } from '../api/client.ts';
import { readBundleFile } from '../building/bundle-source.ts';
import { unlockKey } from '../keys/key-files.ts';
import { listSome, print, printJson, printOne, printTable } from '../terminal/output.ts';
import { amendTrust, historyIn, loadHistory, pushHistory, type TrustOptions } from './history.ts';
import { readTrustFile, writeTrustFile } from './trust-file.ts';

/* What each `midge trust` verb does. */

interface AddOptions extends TrustOptions {
  readonly apps: string[];
  readonly grants?: string[];
  readonly name?: string;
}

export function add(file: string, options: AddOptions): Promise<void> {
  const { apps, grants = [] } = options;
  const key = readPublicKey(file);
  const name = checkName(options.name ?? basename(file).split('.')[0]);
  for (const pattern of apps) checkName(pattern.replaceAll('*', 'x'));
  for (const pattern of grants) if (!['*', 'io:*'].includes(pattern)) checkGrant(pattern);
  return amendTrust(options, (list, root) => [[withPublisher(list, { name, key, apps, grants }), root]]);
}

export function revoke(subject: string, options: TrustOptions): Promise<void> {
  const entryIn = (list: TrustList): string =>
    subject.endsWith('.midge') ? readBundleAt(subject).id : fingerprintOf(findPublisher(list, subject).key);
  return amendTrust(options, (list, root) => [[withRevoked(list, entryIn(list)), root]]);
}

export async function rotate(old: string, replacement: string, options: TrustOptions): Promise<void> {
  const secretKey = replacement.endsWith('.pub') ? undefined : await unlockKey(replacement, 'MIDGE_NEW_PASSPHRASE');
  const key = secretKey ? publicKeyOf(secretKey) : readPublicKey(replacement);
  return amendTrust(options, (list, root) => {
    const publisher = findPublisher(list, old);
    const next = withRotated(list, publisher, key);
    if (publisher.name !== 'root') return [[next, root]];
    // The new root signs too, which proves that somebody holds its private key.
    if (!secretKey) refuse('the new root signs the handover too, so give its private key.');
    return [
      [next, root],
      [{ ...next, number: next.number + 1 }, secretKey],
    ];
  });
}

export async function list(options: Omit<TrustOptions, 'key'>): Promise<void> {
  const { current, behind } = await loadHistory(options);
  const { number, revoked } = current;
  const publishers = everyPublisher(current).map(({ key, ...rest }) => ({ ...rest, fingerprint: fingerprintOf(key) }));
  if (options.json) return printJson({ number, publishers, revoked, behind });
  print(number === 0 ? 'No list has been signed, so only the root key may publish.\n' : `Trust list ${number}\n`);
  const rows = publishers.map((each) => [each.name, each.fingerprint, each.apps.join(), each.grants.join() || 'none']);
  printTable(['NAME', 'KEY', 'APPS', 'GRANTS'], rows);
  if (revoked.length > 0) print(`\nRevoked: ${revoked.join(', ')}`);
  if (behind?.length) print(`\nNot yet confirmed by: ${listSome(behind)}`);
}

export async function pull(file: string, options: ApiOptions): Promise<void> {
  const { lists, current } = await loadHistory(options);
  writeTrustFile(file, lists);
  printOne({ number: current.number, file }, options, () => `Wrote ${file}, up to list ${current.number}.`);
}

export async function push(file: string, options: ApiOptions): Promise<void> {
  const { number } = historyIn(await pushHistory(options, readTrustFile(file))).current;
  printOne({ number }, options, () => `The gateway has list ${number}. Devices get it now, or when they next connect.`);
}

export async function rollback(
  from: string,
  to: string,
  options: { key: string; counter?: number; out: string },
): Promise<void> {
  const [left, wanted] = [readBundleAt(from), readBundleAt(to)];
  const app = wanted.manifest.name;
  if (left.manifest.name !== app) refuse(`${from} and ${to} are different apps.`);
  if (compareVersions(left.manifest.version, wanted.manifest.version) < 0)
    refuse(`${from} is older than ${to}. Name the bundle to leave first.`);
  const order = { app, from: left.id, to: wanted.id, counter: options.counter ?? Date.now() };
  writeFile(options.out, signRollbackOrder(order, await unlockKey(options.key)), { flag: 'wx' });
  print(`Wrote ${options.out}: ${app} may go from ${left.manifest.version} back to ${wanted.manifest.version}.`);
}

const readBundleAt = (file: string): ReturnType<typeof readBundle> => {
  const { bytes } = readBundleFile(file);
  return within(file, () => readBundle(bytes));
};

function findPublisher(list: TrustList, subject: string): Publisher {
  const publishers = everyPublisher(list);
  const named = publishers.find(({ name }) => name === subject);
  const fingerprint = !named && existsSync(subject) ? fingerprintOf(readPublicKey(subject)) : subject;
  const publisher = named ?? publishers.find(({ key }) => fingerprintOf(key) === fingerprint);
  if (publisher) return publisher;
  const names = publishers.map(({ name }) => name);
  throw new MidgeError('not-found', `the trust list has no key ${quote(subject)}. ${suggest(subject, names)}`);
}
