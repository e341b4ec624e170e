import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readConfigFile } from '../device/io/config-file.ts';
import { startSimulator } from '../device/sim/simulator.ts';
import type { Addresses, Enrolment, Listing } from '../gateway/routes/devices.ts';
import { checkName } from '../runtime/acl/address.ts';
import { MidgeError } from '../runtime/errors.ts';
import { type JoinToken, parseJoinToken } from '../runtime/link/join-token.ts';
import { createEngine } from '../runtime/nodejs/engine-platform.ts';
import type { LinkAddress } from '../runtime/nodejs/links.ts';
import { DEVICE_PROFILES } from '../runtime/profiles.ts';
import { seededRandom } from '../runtime/seeded-random.ts';
import { ApiClient } from './api-client.ts';
import { Display } from './display.ts';
import { runDevices, type Starter } from './run-devices.ts';
import { formatLog } from './terminal.ts';
import type { SimOptions } from './verbs/sim.ts';

export async function simulate(
  base: string | undefined,
  links: readonly LinkAddress[],
  options: SimOptions,
): Promise<void> {
  const { count, baud = 19_200, delay = 0, ber = 0, outages, seed } = options;
  const display = new Display(options);
  const given = options.join === undefined ? undefined : parseJoinToken(options.join);
  if (given && !given.isShared && count)
    throw new MidgeError('bad-input', 'that join token is for one device. Leave --join out, and each enrols itself.');
  const api = (): ApiClient => new ApiClient({ ...options, data: options.gatewayData });
  const link = await chooseLink(links, options, api);
  const numbered = Array.from(
    { length: count ?? 1 },
    (_, index) => `${base ?? given?.name ?? options.profile}-${index + 1}`,
  );
  const names = (given && !given.isShared ? [given.name] : base !== undefined && !count ? [base] : numbered).map(
    checkName,
  );
  const devices = given ? [] : (await api().get<Listing>('devices')).devices;
  const joined = new Set(devices.filter(({ state }) => state !== 'invited').map(({ name }) => name));
  const engine = createEngine();

  const tokenFor = async (name: string, data: string): Promise<JoinToken | undefined> => {
    if (given || (joined.has(name) && existsSync(data))) return given;
    if (joined.has(name))
      throw new MidgeError('conflict', `the fleet already has a device ${name}. Choose another name.`);
    return parseJoinToken((await api().call<Enrolment>('POST', 'devices', { name, labels: options.label })).token);
  };
  const starter =
    (name: string, index: number): Starter =>
    async (onRejected) => {
      const data = join(options.data, name);
      return startSimulator({
        config: options.config === undefined ? undefined : await readConfigFile(options.config, true),
        data,
        name,
        token: await tokenFor(name, data),
        profile: DEVICE_PROFILES[options.profile],
        link,
        engine,
        faults: { baud, delay, bitErrorRate: ber, random: seededRandom(seed * 1009 + index) },
        outages,
        onRejected,
        onLog: (line) => display.log(formatLog({ ...line, agent: `${line.agent}@${name}` })),
      });
    };
  await runDevices(names.map(starter), display);
}

/** Faults belong to a line, so asking for any puts a `pi` on one too. */
async function chooseLink(
  links: readonly LinkAddress[],
  options: SimOptions,
  api: () => ApiClient,
): Promise<LinkAddress> {
  const hasFaults = [options.baud, options.delay, options.ber, options.outages].some((fault) => fault !== undefined);
  const [link, another] = links;
  if (another || (link && link.kind !== 'serial' && hasFaults)) {
    throw new MidgeError(
      'bad-input',
      'a simulated device has one link, and --baud, --delay, --ber and --outages need it to be serial.',
    );
  }
  if (link) return link;
  const { line, mqtt } = await api().get<Addresses>('addresses');
  return hasFaults || options.profile === 'palm' ? { kind: 'serial', address: line } : { kind: 'mqtt', address: mqtt };
}
