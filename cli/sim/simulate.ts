import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Outages } from '../../device/sim/simulated-line.ts';
import { startSimulator } from '../../device/sim/simulator.ts';
import { checkName } from '../../runtime/acl/address.ts';
import { MidgeError, refuse } from '../../runtime/base/errors.ts';
import { DEVICE_PROFILES } from '../../runtime/base/profiles.ts';
import { seededRandom } from '../../runtime/base/seeded-random.ts';
import { type JoinToken, parseJoinToken } from '../../runtime/link/join-token.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import type { LinkAddress } from '../../runtime/platform/node/links.ts';
import { ApiClient } from '../api/client.ts';
import type { ProfileChoice } from '../options/common.ts';
import { Display } from '../running/display.ts';
import { runDevices, type Starter } from '../running/run-devices.ts';
import { driversIn, readDrivers } from '../settings/sections.ts';
import { formatLog } from '../terminal/output.ts';
import { type Addresses, rememberAddresses, surveyFleet } from './survey.ts';

export interface SimOptions {
  readonly profile: ProfileChoice;
  readonly screen?: boolean;
  readonly config?: string;
  readonly count?: number;
  readonly join?: string;
  readonly label?: string[];
  readonly data: string;
  readonly gatewayData: string;
  readonly gateway?: string;
  readonly token?: string;
  readonly baud?: number;
  readonly delay?: number;
  readonly ber?: number;
  readonly outages?: Outages;
  readonly seed: number;
}

export async function simulate(base: string | undefined, links: LinkAddress[], options: SimOptions): Promise<void> {
  const { baud = 19_200, delay = 0, ber = 0, outages, seed } = options;
  const display = new Display(options);
  const given = options.join === undefined ? undefined : parseJoinToken(options.join);
  const names = namesFor(base, given, options).map(checkName);
  const ownLink = onlyLink(links, options);
  const folderOf = (name: string): string => join(options.data, name);
  const api = new ApiClient({ ...options, data: options.gatewayData });
  const fleet = given && ownLink ? undefined : await surveyFleet(api, names, folderOf);
  const link = ownLink ?? linkTo(fleet?.addresses as Addresses, options);
  const engine = createEngine();

  const tokenFor = async (name: string): Promise<JoinToken | undefined> => {
    if (given) return given;
    if (!fleet?.joined.has(name))
      return parseJoinToken((await api.call('POST', 'devices', { name, labels: options.label })).token);
    if (existsSync(folderOf(name))) return undefined;
    throw new MidgeError('conflict', `the fleet already has a device ${name}. Choose another name.`);
  };
  const starter =
    (name: string, index: number): Starter =>
    async (onRejected) => {
      const daemon = await startSimulator({
        config: options.config === undefined ? undefined : await readDrivers(driversIn(options.config), true),
        data: folderOf(name),
        name,
        token: await tokenFor(name),
        profile: DEVICE_PROFILES[options.profile],
        link,
        engine,
        faults: { baud, delay, bitErrorRate: ber, random: seededRandom(seed * 1009 + index) },
        outages,
        onRejected,
        onLog: (line) => display.log(formatLog({ ...line, agent: `${line.agent}@${name}` })),
      });
      if (fleet) rememberAddresses(folderOf(name), fleet.addresses);
      return daemon;
    };
  await runDevices(names.map(starter), display);
}

function namesFor(base: string | undefined, token: JoinToken | undefined, options: SimOptions): string[] {
  const { count, profile, label } = options;
  const withoutToken = 'Leave out --join and MIDGE_JOIN, and each device enrols itself.';
  if (token && label) refuse(`a join token has its own labels, so --label would do nothing. ${withoutToken}`);
  if (token && !token.isShared) {
    if (count || (base ?? token.name) !== token.name)
      refuse(`the join token is for one device, ${token.name}. ${withoutToken}`);
    return [token.name];
  }
  if (base !== undefined && !count) return [base];
  return Array.from({ length: count ?? 1 }, (_, index) => `${base ?? token?.name ?? profile}-${index + 1}`);
}

const hasFaults = ({ baud, delay, ber, outages }: SimOptions): boolean =>
  [baud, delay, ber, outages].some((fault) => fault !== undefined);

function onlyLink([link, another]: readonly LinkAddress[], options: SimOptions): LinkAddress | undefined {
  if (another || (link && link.kind !== 'serial' && hasFaults(options)))
    refuse('a simulated device has one link, and --baud, --delay, --ber and --outages need it to be serial.');
  return link;
}

/** Only a serial line has faults, so asking for any puts a `pi` on a line too. */
const linkTo = ({ line, mqtt }: Addresses, options: SimOptions): LinkAddress =>
  hasFaults(options) || options.profile === 'palm'
    ? { kind: 'serial', address: line }
    : { kind: 'mqtt', address: mqtt };
