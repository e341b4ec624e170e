import { PHONE } from '../../../runtime/base/profiles.ts';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { decodeStored, encodeCbor, encodeStored } from '../../../runtime/encoding/cbor.ts';
import type { Gateway } from '../../core/gateway.ts';
import type { Authority } from './authority.ts';
import { chooseAuthority } from './authority-choice.ts';
import { type CertificateFiles, type Credentials, readOwnCertificate } from './own-certificate.ts';

const DEFAULT_PORT = 7443;

export interface SiteChoices {
  readonly name?: string;
  readonly port?: number;
  /** `false` goes back to the gateway's own authority. */
  readonly files?: CertificateFiles | false;
}

/** A phone keeps its data under the name and port that it joined at, so the gateway remembers them. */
interface Site {
  readonly name: string;
  readonly port: number;
  readonly files?: CertificateFiles;
}

export interface SitePlan extends Credentials, Site {
  /** The certificate that phones must be told to trust, unless the user gave one. */
  readonly root?: string;
  readonly former?: Site;
}

/** Where phones are served, and with which certificate: as chosen now, or else as last time. */
export async function planSite(gateway: Gateway, choices: SiteChoices): Promise<SitePlan> {
  const { time } = gateway.node.services;
  const former = await load<Site>(gateway, 'site');
  const port = choices.port ?? former?.port ?? DEFAULT_PORT;
  const files = choices.files ?? former?.files;
  if (files) return { ...readOwnCertificate(files, time.now(), choices.name, former?.name), port, files, former };

  const name = choices.name ?? former?.name ?? `midge-${fingerprintOf(gateway.own.publicKey).slice(0, 6)}.local`;
  // 0.1.0 stored one, and not a list.
  const stored = [(await load<Authority | Authority[]>(gateway, `authority/${name}`)) ?? []].flat();
  const hasPhones = [...gateway.fleet.members].some(({ profile }) => profile === PHONE);
  const { authority, certificate, kept, notice } = await chooseAuthority(name, stored, time.now(), hasPhones);
  if (kept) await save(gateway, `authority/${name}`, encodeCbor(kept));
  if (notice) gateway.node.notice(notice);
  return { name, port, former, cert: certificate, key: authority.serverKey, root: authority.root };
}

export const rememberSite = (gateway: Gateway, { name, port, files }: Site): Promise<void> =>
  save(gateway, 'site', encodeStored({ name, port, files }));

async function load<T>({ node }: Gateway, key: string): Promise<T | undefined> {
  const stored = await node.services.journal.get(`phones/${key}`);
  return stored && decodeStored<T>(stored);
}

function save({ node }: Gateway, key: string, value: Uint8Array): Promise<void> {
  node.services.journal.put(`phones/${key}`, value);
  return node.services.journal.committed();
}
