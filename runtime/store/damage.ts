import catalogue from './catalogue.json' with { type: 'json' };
import { PAST_ALL_KEYS } from './store.ts';
import { defineValue, type Safeguards } from './table.ts';

/** The key of a row that was lost or, if that is unknown, the keys between which rows may have been. */
export type Loss = string | readonly [after: string, before: string];

/** Written by a repair, and deleted once the node has reported it. Empty if everything could be saved. */
export const LOSSES = defineValue<Loss[]>('damage');

export const mayBeLost = (key: string, losses: readonly Loss[]): boolean =>
  losses.some((loss) => (typeof loss === 'string' ? key === loss : loss[0] < key && key < loss[1]));

const SAFEGUARDS = new Map(Object.entries(catalogue) as [name: string, Safeguards][]);
const namesWith = (safeguard: keyof Safeguards): string[] =>
  [...SAFEGUARDS].filter(([, safeguards]) => safeguards[safeguard]).map(([name]) => name);

export const SPARE_KEYS: readonly string[] = namesWith('spare');

const KEPT_TWICE = new RegExp(`^([^/]*$|(${namesWith('keptTwice').join('|')})/)`);

/** Whether a store that can be damaged keeps a second copy: of each single value, and of the tables that ask for it. */
export const isVital = (key: string): boolean => KEPT_TWICE.test(key);

const MOST_NAMED = 8;

export function describeLosses(losses: readonly Loss[]): string {
  const names = [...new Set(losses.map(describeLoss))];
  const more = names.length > MOST_NAMED ? [`and ${names.length - MOST_NAMED} more`] : [];
  return [...names.slice(0, MOST_NAMED), ...more].join('; ');
}

function describeLoss(loss: Loss): string {
  if (typeof loss === 'string') {
    const [table = '', owner = ''] = loss.split('/');
    const name = SAFEGUARDS.get(table)?.lostRow?.split('{owner}').join(owner);
    return name ? `${name} (${loss})` : loss;
  }
  const [after, before] = [loss[0] && `after ${loss[0]}`, loss[1] !== PAST_ALL_KEYS && `before ${loss[1]}`];
  return after || before ? `records ${[after, before].filter(Boolean).join(' and ')}` : 'all that it held';
}
