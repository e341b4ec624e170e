import { isInTrouble } from '../../../runtime/host/status.ts';
import type { ListedDevice } from './listing.ts';

/** From this share of frames lost, a link is worth a look. */
export const NOTABLE_LOSS = 0.05;

/** Counts what its queue lists, which leaves out the console's own read-only questions. */
export const waitingFor = ({ messages, orders }: ListedDevice): number => messages + orders.length;

/** Gravest first. */
const TROUBLES: readonly ((device: ListedDevice) => boolean)[] = [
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
  queue: { label: 'Longest queue first', of: (device) => -waitingFor(device) },
  loss: { label: 'Highest loss first', of: ({ errorRate }) => -errorRate },
} satisfies Record<string, { readonly label: string; of(device: ListedDevice): number }>;

export const ORDERS = Object.entries(RANKS).map(([value, { label }]) => [value, label] as const);

/** Devices of equal rank keep their order, which is by name. */
export function inOrder(devices: readonly ListedDevice[], order = ''): ListedDevice[] {
  const { of } = RANKS[Object.hasOwn(RANKS, order) ? (order as keyof typeof RANKS) : ''];
  return devices.toSorted((a, b) => of(a) - of(b));
}
