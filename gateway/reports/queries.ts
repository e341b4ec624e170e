import type { Severity } from '../../runtime/reports/report.ts';
import type { Card } from './card.ts';
import type { CardTest } from './filter.ts';

export const ORDERS = ['oldest', 'newest'] as const;
export type Order = (typeof ORDERS)[number];

export interface Counts {
  readonly total: number;
  readonly unacknowledged: number;
  readonly bySeverity: Readonly<Record<Severity, number>>;
  readonly byKind: Readonly<Record<string, number>>;
}

/** The matching cards in the order received, or its reverse, beginning past report `after`. Later ones are left out. */
export function* walk(cards: readonly Card[], test: CardTest, order: Order, after?: number): Generator<Card> {
  const { length } = cards;
  const step = order === 'oldest' ? 1 : -1;
  const start = step > 0 ? (after ?? 0) : Math.min(after ?? Number.POSITIVE_INFINITY, length + 1) - 2;
  for (let index = start; index >= 0 && index < length; index += step) {
    const card = cards[index] as Card;
    if (test(card)) yield card;
  }
}

/** The next few. The rest can be taken later. */
export function take<T>(items: Iterator<T>, most: number): T[] {
  const taken: T[] = [];
  while (taken.length < most) {
    const { done, value } = items.next();
    if (done) break;
    taken.push(value);
  }
  return taken;
}

/** The cards that have changed since change `after`, each once, in the order of their latest change. */
export function* changedSince(changes: readonly Card[], after: number, test: CardTest): Generator<Card> {
  for (let index = after; index < changes.length; index++) {
    const card = changes[index] as Card;
    if (card.change === index + 1 && test(card)) yield card;
  }
}

export function countOf(cards: readonly Card[]): Counts {
  const bySeverity = { low: 0, medium: 0, high: 0, critical: 0 };
  const byKind = new Map<string, number>();
  let unacknowledged = 0;
  for (const { severity, kind, acknowledgedAt } of cards) {
    bySeverity[severity]++;
    byKind.set(kind, (byKind.get(kind) ?? 0) + 1);
    if (acknowledgedAt === null) unacknowledged++;
  }
  return { total: cards.length, unacknowledged, bySeverity, byKind: Object.fromEntries(byKind) };
}
