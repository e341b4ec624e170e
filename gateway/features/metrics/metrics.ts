import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { isInTrouble } from '../../../runtime/host/status.ts';
import { type DeviceStatus, statusOf } from '../../core/devices/device-status.ts';
import type { Gateway } from '../../core/gateway.ts';
import { deployFeature } from '../deploy/feature.ts';

const STATES: readonly DeviceStatus['state'][] = ['invited', 'online', 'offline', 'by-mail'];

let processMetrics: Registry | undefined;

/** In Prometheus's text form. They are totals for the fleet, since a series for each device would not scale. */
export function metricsOf(gateway: Gateway): Promise<string> {
  const registry = new Registry();
  const add = (
    Kind: typeof Gauge | typeof Counter,
    name: string,
    help: string,
    values: number | Record<string, number>,
    label = '',
  ): void => {
    const metric = new Kind({ name: `midge_${name}`, help, labelNames: label ? [label] : [], registers: [registry] });
    if (typeof values === 'number') metric.inc(values);
    else for (const [kind, value] of Object.entries(values)) metric.inc({ [label]: kind }, value);
  };
  const devices = [...gateway.fleet.members].map(statusOf);
  const agents = [...gateway.node.host.list(), ...devices.flatMap((device) => device.agents)];
  const total = (field: 'queued' | 'sentBytes' | 'receivedBytes' | 'dropped'): number =>
    devices.reduce((sum, device) => sum + device[field], 0);
  const tally = (kinds: readonly string[], found: readonly string[]): Record<string, number> =>
    Object.fromEntries(kinds.map((kind) => [kind, found.filter((each) => each === kind).length]));
  const rollouts = gateway.use(deployFeature).deployer.rollouts.all.map(({ record }) => record.state);

  add(
    Gauge,
    'devices',
    'Devices in the fleet.',
    tally(
      STATES,
      devices.map(({ state }) => state),
    ),
    'state',
  );
  add(
    Gauge,
    'agents',
    'Agents, as last reported.',
    tally(
      ['started', 'stopped'],
      agents.map(({ phase }) => phase),
    ),
    'phase',
  );
  add(
    Gauge,
    'agents_in_trouble',
    'Agents that keep failing, are slowed, cannot start or failed probation.',
    agents.filter(isInTrouble).length,
  );
  add(
    Gauge,
    'devices_in_trouble',
    'Devices with a full or failing disk, or whose key another is using.',
    [...gateway.fleet.members].filter(({ health }) => health.isInTrouble).length,
  );
  add(Gauge, 'queued_messages', 'Messages that are waiting for devices.', total('queued'));
  add(Gauge, 'rollouts', 'Rollouts that have not finished.', tally(['running', 'paused', 'halted'], rollouts), 'state');
  add(
    Gauge,
    'storage_failing',
    'Whether commits are failing.',
    Number(gateway.node.services.journal.trouble !== undefined),
  );
  add(
    Counter,
    'link_bytes_total',
    "Bytes of Midge's own packets.",
    { sent: total('sentBytes'), received: total('receivedBytes') },
    'direction',
  );
  add(
    Counter,
    'dropped_packets_total',
    'Packets that were forged, replayed or malformed.',
    total('dropped') + gateway.dropped,
  );

  if (!processMetrics) {
    processMetrics = new Registry();
    collectDefaultMetrics({ register: processMetrics });
  }
  return Registry.merge([registry, processMetrics]).metrics();
}
