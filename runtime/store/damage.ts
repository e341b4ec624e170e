import { decodeStored } from '../encoding/cbor.ts';
import type { Reader } from './reader.ts';
import { PAST_ALL_KEYS } from './store.ts';

/** A store that has been repaired leaves its losses under this key, until the node has reported them. */
export const DAMAGE = 'damage';

/** The key of a row that was lost or, if that is unknown, the keys between which rows may have been. */
export type Loss = string | readonly [after: string, before: string];

/** Nothing if there was no damage, and none if it could all be repaired. */
export async function readLosses(journal: Pick<Reader, 'get'>): Promise<Loss[] | undefined> {
  const stored = await journal.get(DAMAGE);
  return stored && decodeStored<Loss[]>(stored);
}

export const mayBeLost = (key: string, losses: readonly Loss[]): boolean =>
  losses.some((loss) => (typeof loss === 'string' ? key === loss : loss[0] < key && key < loss[1]));

/**
 * Small rows whose loss would be taken to mean something: a counter would start again, a message would be taken a
 * second time, an old version would be let in. A store that can be damaged keeps them twice. Each has a key with no
 * slash, or is of one of these kinds.
 */
const VITAL_KINDS = [
  ...['agent', 'away', 'floor', 'passage', 'sent', 'stay', 'taken', 'taken-run'],
  ...['member', 'member-agent', 'removed', 'resync', 'rollout', 'rollout-outcome', 'trust-list'],
];
const VITAL = new RegExp(`^([^/]*$|(${VITAL_KINDS.join('|')})/)`);

export const isVital = (key: string): boolean => VITAL.test(key);

const MOST_NAMED = 8;
const KINDS: Readonly<Record<string, (owner: string) => string>> = {
  bundle: () => 'a bundle',
  inbox: () => 'a message in the inbox',
  mail: (agent) => `a message that waited for ${agent}`,
  order: () => 'an order that waited',
  outbox: (peer) => `messages that waited to go to ${peer}`,
  state: (agent) => `the state of ${agent}`,
  task: (agent) => `an open request to ${agent}`,
  timers: (agent) => `the timers of ${agent}`,
};

export function describeLosses(losses: readonly Loss[]): string {
  const names = [...new Set(losses.map(describeLoss))];
  const more = names.length > MOST_NAMED ? [`and ${names.length - MOST_NAMED} more`] : [];
  return [...names.slice(0, MOST_NAMED), ...more].join('; ');
}

function describeLoss(loss: Loss): string {
  if (typeof loss === 'string') {
    const [kind = '', owner = ''] = loss.split('/');
    return Object.hasOwn(KINDS, kind) ? `${KINDS[kind]?.(owner)} (${loss})` : loss;
  }
  const [after, before] = [loss[0] && `after ${loss[0]}`, loss[1] !== PAST_ALL_KEYS && `before ${loss[1]}`];
  return after || before ? `records ${[after, before].filter(Boolean).join(' and ')}` : 'all that it held';
}
