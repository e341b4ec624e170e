import { deployFeature } from '../../gateway/features/deploy/feature.ts';
import type { FieldSite } from '../../gateway/features/phones/field-site.ts';
import { type GatewayServer, type ServerOptions, startGateway } from '../../gateway/server.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { DAY } from '../../runtime/base/units.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { NETWORK_ADVICE } from '../../runtime/features/ui/network-advice.ts';
import { Closer } from '../../runtime/platform/node/closer.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import { undoerOf } from '../../runtime/platform/node/files.ts';
import { ApiClient } from '../api/client.ts';
import { buildAgent } from '../building/build-agent.ts';
import { shipped } from '../building/shipped.ts';
import { print, remark } from '../terminal/output.ts';
import { joinUrlOf, printQrCode } from '../terminal/qr-code.ts';
import { type FleetKey, findFleetKey } from './fleet-key.ts';

const INVITATION = { name: 'phone', uses: 200, expires: 7 * DAY, labels: ['kind=phone'] };

export interface Codes extends FieldSite {
  readonly join: string;
  readonly expiresAt: string;
}

/** Starts a gateway and makes it ready for phones. That goes through the API, so the audit log has it all. */
export function startInTheField(
  options: ServerOptions & { readonly key?: string },
): Promise<{ server: GatewayServer; phones: Codes }> {
  const { data } = options;
  return Closer.guarding(async (closer) => {
    const key = await findFleetKey(options);
    const server = closer.add(await startGateway({ ...options, rootKey: options.rootKey ?? key?.rootKey }));
    const site = server.site as FieldSite;
    const api = new ApiClient({ data });
    // Once there is a rollout or a removal, what runs where is the owner's choice.
    if (server.gateway.use(deployFeature).deployer.rollouts.of('sitrep').length === 0) await deploySitrep(api, key);
    const { token, expiresAt } = await api.call('POST', 'devices', INVITATION);
    if (key?.madeAt) remark(`The fleet's new key is ${key.madeAt}. It signs what devices run: keep a copy, in secret.`);
    return { server, phones: { ...site, join: joinUrlOf(site.url, token), expiresAt } };
  }, undoerOf(data));
}

export function printCodes({ setup, join, expiresAt }: Codes): void {
  print('\nOn each phone, or the codes may open nothing:');
  for (const step of NETWORK_ADVICE) print(`  - ${step}`);
  print('');
  if (setup) {
    print('First scan this, and trust the certificate:');
    printQrCode(setup.url);
    print(`  Its SHA-256 fingerprint: ${setup.fingerprint}\n`);
  }
  print(
    `${setup ? 'Then scan' : 'Scan'} this to join. It admits ${INVITATION.uses} phones until ${expiresAt}, so show it only to the team:`,
  );
  printQrCode(join);
  if (new URL(join).hostname.endsWith('.local')) {
    print("\nAndroid 11 and older may not know .local names. For those, name this computer in the router's DNS,");
    print('and start with --name before any phone joins.');
  }
}

async function deploySitrep(api: ApiClient, key: FleetKey | undefined): Promise<void> {
  const advise = (cause: string): void =>
    remark(`sitrep is not deployed: ${cause} Run: midge deploy firmware-bundles/sitrep --key FILE --to all`);
  if (!key) return advise("the fleet's private key is not here.");
  try {
    const { bytes, sourceMap } = await buildAgent(shipped('sitrep'), await key.unlock(), createEngine());
    await api.call('POST', 'rollouts', { bundle: toBase64(bytes), sourceMap, to: 'all' });
  } catch (error) {
    // Phones that have joined are served all the same, if the key is not trusted or cannot be unlocked.
    if (!(error instanceof MidgeError && ['untrusted', 'denied', 'bad-input'].includes(error.code))) throw error;
    advise(error.message);
  }
}
