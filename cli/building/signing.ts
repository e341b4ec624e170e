import type { Preview } from '../../gateway/features/deploy/preview.ts';
import { refuse } from '../../runtime/base/errors.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { type BundleSource, buildFolder, isFolder, readBundleFile } from './bundle-source.ts';

type Signer = (why: string) => Promise<Uint8Array>;

/** Asks for a passphrase at most once. */
export function signerOf(source: string | undefined): Signer {
  let key: Promise<Uint8Array> | undefined;
  return (why) => {
    if (source === undefined) refuse(`${why} Add --key FILE, or set MIDGE_KEY.`);
    key ??= import('../keys/key-files.ts').then(({ unlockKey }) => unlockKey(source));
    return key;
  };
}

export async function obtainBundle(target: string, signer: Signer): Promise<BundleSource> {
  if (!isFolder(target)) return readBundleFile(target);
  return buildFolder(target, await signer(`${target} is a folder, so it must be signed first.`));
}

/** One order for each newer bundle that the devices run. The time is a counter that rises with nothing to look up. */
export async function signOrders(
  bytes: Uint8Array,
  { newer }: Preview,
  signer: Signer,
  counter = Date.now(),
): Promise<string[]> {
  const { readBundle } = await import('../../runtime/bundle/bundle.ts');
  const { signRollbackOrder } = await import('../../runtime/bundle/rollback-order.ts');
  const { id, manifest } = readBundle(bytes);
  const key = await signer("a rollback is an order signed with the publisher's key.");
  return newer.map((from) => toBase64(signRollbackOrder({ app: manifest.name, from, to: id, counter }, key)));
}
