import { isInTrouble } from '../../../runtime/host/status.ts';
import type { DeviceStatus } from '../../device-status.ts';

/** From this share of frames lost, a link is worth a look. */
export const NOTABLE_LOSS = 0.05;

/** Gravest first. */
const TROUBLES: readonly ((device: DeviceStatus) => boolean)[] = [
  ({ problem }) => problem !== null,
  ({ state }) => state === 'offline',
  ({ agents }) => agents.some(isInTrouble),
  ({ errorRate }) => errorRate >= NOTABLE_LOSS,
  ({ state }) => state === 'invited',
  () => true,
];

/** By the value of `order` in the address. The lowest rank comes first. */
const RANKS = {
  '': { label: 'Trouble first', of: (device) => TROUBLES.findIndex((has) => has(device)) },
  name: { label: 'By name', of: () => 0 },
  silence: {
    label: 'Longest silent first',
    of: (device) => new Date(device.lastContact ?? device.lastContactAfter ?? 0).getTime(),
  },
  queue: { label: 'Longest queue first', of: ({ queued }) => -queued },
  loss: { label: 'Highest loss first', of: ({ errorRate }) => -errorRate },
} satisfies Record<string, { readonly label: string; of(device: DeviceStatus): number }>;

export const ORDERS = Object.entries(RANKS).map(([value, { label }]) => [value, label] as const);

/** Those of one rank keep their order, which is by name. */
export function inOrder<Device extends DeviceStatus>(devices: readonly Device[], order = ''): Device[] {
  const { of } = RANKS[Object.hasOwn(RANKS, order) ? (order as keyof typeof RANKS) : ''];
  return devices.toSorted((a, b) => of(a) - of(b));
}
