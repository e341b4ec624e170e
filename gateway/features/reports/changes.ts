import { MidgeError } from '../../../runtime/base/errors.ts';
import type { Services } from '../../../runtime/host/services.ts';
import type { Call } from '../../../runtime/node/api.ts';
import type { Card } from './report-log.ts';
import type { ReportStore } from './report-store.ts';

export interface ChangeQuery {
  readonly after: number;
  readonly limit: number;
  /** For how many milliseconds to wait, if nothing has changed. */
  readonly wait: number;
}

const LEAST_BATCH = 64;

/**
 * The reports of a caller's that have changed since an entry of the log, each once, in the order of their latest change.
 * @returns also the entry to go on from
 */
export async function changedSince(
  { journal, clock }: Services,
  book: ReportStore,
  { after, limit, wait }: ChangeQuery,
  { caller, signal }: Call,
): Promise<{ cards: Card[]; change: number }> {
  await book.caughtUp();
  if (after > book.lastChange)
    throw new MidgeError('conflict', 'the gateway has gone back to older data. List the reports again.');
  const end = clock.monotonic() + wait;
  const cards: Card[] = [];
  let seen = Math.max(after, book.erasedThrough);
  while (cards.length < limit && !signal.aborted) {
    if (cards.length === 0) await book.bell.until(() => book.lastChange > seen, end - clock.monotonic(), signal);
    const last = Math.min(book.lastChange, seen + Math.max(LEAST_BATCH, limit));
    if (last === seen) break;
    const isLastBatch = last === book.lastChange;
    const changed = await book.ledger.cardsLastChanged(seen, last);
    cards.push(...changed.filter(({ device }) => caller.reaches(device)));
    seen = last;
    if (isLastBatch && (cards.length > 0 || clock.monotonic() >= end)) break;
    // Links have a go between two batches.
    await journal.settled();
  }
  const page = cards.slice(0, limit);
  // One that changed again while the log was read is here twice.
  const latest = new Map(page.map((card) => [card.number, card]));
  return { cards: page.filter((card) => latest.get(card.number) === card), change: cards[limit - 1]?.change ?? seen };
}
