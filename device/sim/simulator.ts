import * as v from 'valibot';
import type { CableFaults } from '../../runtime/link/serial/simulated-cable.ts';
import { route } from '../../runtime/node/api/route.ts';
import type { LinkAddress } from '../../runtime/platform/node/links.ts';
import { serialTransport } from '../../runtime/platform/node/serial/stream-transport.ts';
import { systemClock } from '../../runtime/platform/node/system.ts';
import { type Daemon, type DaemonOptions, startDevice } from '../daemon.ts';
import { roomConfig } from './room.ts';
import { type Outages, SimulatedLine } from './simulated-line.ts';

export interface SimulatorOptions extends Omit<DaemonOptions, 'links'> {
  readonly link: LinkAddress;
  /** These apply to a serial link, which without them is not slowed at all. */
  readonly faults?: CableFaults;
  readonly outages?: Outages;
}

interface LineState {
  readonly cut: boolean;
  readonly bytes: number;
}

/** Cuts or mends the simulated line, and counts the bytes that have crossed it. */
export const lineRoute = (line: SimulatedLine) =>
  route('POST', '/v1/line', 'admin', { cut: v.optional(v.boolean()) }, ({ cut }): LineState => {
    line.isCut = cut ?? line.isCut;
    return { cut: line.isCut, bytes: line.bytes };
  });

/** The real device code, in a simulated room, and if its link is serial, behind a simulated line. */
export async function startSimulator(options: SimulatorOptions): Promise<Daemon> {
  const { link, faults, outages } = options;
  const config = options.config ?? (await roomConfig(systemClock));
  if (link.kind !== 'serial' || !faults) return startDevice({ ...options, config, links: [link] });
  const line = new SimulatedLine(systemClock, faults, outages);
  const transport = serialTransport(link.address, 'device', (protocol) => line.wrap(protocol));
  const { device, close } = await startDevice({
    ...options,
    config,
    links: [transport],
    extraRoutes: [lineRoute(line)],
  });
  return { device, close: () => close().finally(() => line.close()) };
}
