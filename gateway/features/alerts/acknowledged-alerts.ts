import type { Caller } from '../../../runtime/node/api/caller.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { NumberedMemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Alert } from './alerts.ts';

export interface AcknowledgedAlert extends Alert {
  /** Counts acknowledgements, from 1. */
  readonly acknowledgement: number;
  readonly acknowledgedAt: string;
  /** The name of the API token. */
  readonly acknowledgedBy: string;
  /** The number under which it was opened again, if it was. */
  readonly reopenedAs: number | null;
}

export interface AcknowledgedPage {
  /** The latest to be acknowledged comes first. */
  readonly alerts: readonly AcknowledgedAlert[];
  /** The `after` for the next page, if there is one. */
  readonly next: number | null;
  /** How many older ones the gateway no longer keeps. */
  readonly forgotten: number;
}

const ACKNOWLEDGED = defineTable<AcknowledgedAlert>('alert-acknowledged', { codec: RECORD });
const MOST_KEPT = 10_000;

/** The latest alerts to be acknowledged. Changes are part of the journal's current commit. */
export class AcknowledgedAlerts {
  readonly #table: NumberedMemoryTable<AcknowledgedAlert>;
  #last = 0;

  constructor(journal: Journal) {
    this.#table = new NumberedMemoryTable(journal, ACKNOWLEDGED);
  }

  async restore(): Promise<void> {
    await this.#table.restore();
    this.#last = this.#table.values().at(-1)?.acknowledgement ?? 0;
  }

  add(alert: Alert, acknowledgedBy: string, acknowledgedAt: string): AcknowledgedAlert {
    const acknowledged = { ...alert, acknowledgement: ++this.#last, acknowledgedAt, acknowledgedBy, reopenedAs: null };
    this.save(acknowledged);
    if (this.#last > MOST_KEPT) this.#table.delete(this.#last - MOST_KEPT);
    return acknowledged;
  }

  save(alert: AcknowledgedAlert): void {
    this.#table.set(alert.acknowledgement, alert);
  }

  find(number: number): AcknowledgedAlert | undefined {
    return this.#table.values().findLast((alert) => alert.number === number);
  }

  page(caller: Caller, limit: number, after = Number.POSITIVE_INFINITY): AcknowledgedPage {
    const rest = this.#table.values().filter((alert) => alert.acknowledgement < after && caller.reaches(alert.device));
    const alerts = rest.slice(-limit).reverse();
    const next = rest.length > limit ? (alerts.at(-1) as AcknowledgedAlert).acknowledgement : null;
    return { alerts, next, forgotten: this.#last - this.#table.size };
  }
}
