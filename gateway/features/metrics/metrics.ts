import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { isInTrouble } from '../../../runtime/host/status.ts';
import { type DeviceStatus, statusOf } from '../../core/devices/device-status.ts';
import type { Gateway } from '../../core/gateway.ts';
import { deployFeature } from '../deploy/feature.ts';

const STATES: readonly DeviceStatus['state'][] = ['invited', 'online', 'offline', 'by-mail'];

let processMetrics: Registry | undefined;

/** How often each kind is found. */
const tally = (kinds: readonly string[], found: readonly string[]): Record<string, number> =>
  Object.fromEntries(kinds.map((kind) => [kind, found.filter((each) => each === kind).length]));

/** In Prometheus's text form. They are totals for the fleet, since a series for each device would not scale. */
export function metricsOf(gateway: Gateway): Promise<string> {
  const registry = new Registry();
  const adder =
    (Kind: typeof Gauge | typeof Counter) =>
    (name: string, help: string, values: number | Record<string, number>, label = ''): void => {
      const metric = new Kind({ name: `midge_${name}`, help, labelNames: label ? [label] : [], registers: [registry] });
      if (typeof values === 'number') metric.inc(values);
      else for (const [kind, value] of Object.entries(values)) metric.inc({ [label]: kind }, value);
    };
  const [gauge, counter] = [adder(Gauge), adder(Counter)];

  const members = [...gateway.fleet.members];
  const devices = members.map(statusOf);
  const agents = [...gateway.node.host.list(), ...devices.flatMap((device) => device.agents)];
  const total = (field: 'queued' | 'sentBytes' | 'receivedBytes' | 'dropped'): number =>
    devices.reduce((sum, device) => sum + device[field], 0);
  const states = devices.map(({ state }) => state);
  const phases = agents.map(({ phase }) => phase);
  const badAgents = agents.filter(isInTrouble).length;
  const badDevices = members.filter(({ health }) => health.isInTrouble).length;
  const rollouts = gateway.use(deployFeature).deployer.rollouts.all.map(({ record }) => record.state);
  const bytes = { sent: total('sentBytes'), received: total('receivedBytes') };
  const dropped = total('dropped') + gateway.dropped;

  gauge('devices', 'Devices in the fleet.', tally(STATES, states), 'state');
  gauge('agents', 'Agents, as last reported.', tally(['started', 'stopped'], phases), 'phase');
  gauge('agents_in_trouble', 'Agents that keep failing, are slowed, cannot start or failed probation.', badAgents);
  gauge('devices_in_trouble', 'Devices with a full or failing disk, or whose key another is using.', badDevices);
  gauge('queued_messages', 'Messages that are waiting for devices.', total('queued'));
  gauge('rollouts', 'Rollouts that have not finished.', tally(['running', 'paused', 'halted'], rollouts), 'state');
  gauge('storage_failing', 'Whether commits are failing.', Number(gateway.node.services.journal.trouble !== undefined));
  counter('link_bytes_total', "Bytes of Midge's own packets.", bytes, 'direction');
  counter('dropped_packets_total', 'Packets that were forged, replayed or malformed.', dropped);

  if (!processMetrics) {
    processMetrics = new Registry();
    collectDefaultMetrics({ register: processMetrics });
  }
  return Registry.merge([registry, processMetrics]).metrics();
}
