import { PHONE } from '../../../runtime/base/profiles.ts';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { defineTable } from '../../../runtime/store/table.ts';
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

export const SITE = defineTable<Site>('phones', { codec: RECORD }).at('site');
/** By the site's name. Release 0.1.0 stored one authority, and not a list. */
const AUTHORITIES = defineTable<Authority | readonly Authority[]>('phones/authority');

export interface SitePlan extends Credentials, Site {
  /** The certificate that phones must be told to trust, unless the user gave one. */
  readonly root?: string;
  readonly former?: Site;
}

/** Where phones are served, and with which certificate: as chosen now, or else as last time. */
export async function planSite(gateway: Gateway, choices: SiteChoices): Promise<SitePlan> {
  const { journal, time } = gateway.node.services;
  const former = await SITE.get(journal);
  const port = choices.port ?? former?.port ?? DEFAULT_PORT;
  const files = choices.files ?? former?.files;
  if (files) return { ...readOwnCertificate(files, time.now(), choices.name, former?.name), port, files, former };

  const name = choices.name ?? former?.name ?? `midge-${fingerprintOf(gateway.own.publicKey).slice(0, 6)}.local`;
  const stored = [(await AUTHORITIES.get(journal, name)) ?? []].flat();
  const hasPhones = [...gateway.fleet.members].some(({ profile }) => profile === PHONE);
  const { authority, certificate, kept, notice } = await chooseAuthority(name, stored, time.now(), hasPhones);
  if (kept) {
    AUTHORITIES.put(journal, name, kept);
    await journal.committed();
  }
  if (notice) gateway.node.notice(notice);
  return { name, port, former, cert: certificate, key: authority.serverKey, root: authority.root };
}
