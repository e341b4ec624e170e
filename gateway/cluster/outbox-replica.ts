import { messageFromItem, pack } from '../../runtime/acl/cbor-form.ts';
import { Emitter } from '../../runtime/base/emitter.ts';
import { Queue } from '../../runtime/base/queue.ts';
import type { Sendable } from '../../runtime/link/outbox.ts';
import type { Entry } from '../../runtime/link/outbox-lane.ts';
import { cargoIn, type Run, recordsIn } from '../../runtime/link/records.ts';

type Copy = Omit<Entry, 'run'>;

interface Lane {
  first: number;
  readonly entries: Queue<Copy>;
}

/** A branch's copy of the head of a device's outbox. The outbox itself stays with the lead. */
export class OutboxReplica implements Sendable {
  readonly ready = new Emitter();
  readonly #lanes: readonly Lane[];

  constructor(
    firsts: readonly number[],
    private readonly onAcknowledged: (lane: number, next: number) => void,
  ) {
    this.#lanes = firsts.map((first) => ({ first, entries: new Queue<Copy>() }));
  }

  first(lane: number): number {
    return this.#lane(lane).first;
  }

  at(lane: number, number: number): Copy | undefined {
    const { first, entries } = this.#lane(lane);
    return number >= first ? entries.at(number - first) : undefined;
  }

  acknowledge(lane: number, next: number): void {
    if (next <= this.first(lane)) return;
    this.#skipTo(lane, next);
    this.onAcknowledged(lane, next);
  }

  /** Adds the lead's records. A known message that comes again as `null` has been withdrawn. */
  fill(firsts: readonly number[], records: Uint8Array): void {
    for (const [lane, first] of firsts.entries()) this.#skipTo(lane, first);
    for (const record of recordsIn(records)) {
      const { lane, number, items } = cargoIn(record) as Run;
      const { first, entries } = this.#lane(lane);
      for (const [index, item] of items.entries()) {
        const known = this.at(lane, number + index);
        if (known && item === null) known.parcel = undefined;
        if (number + index !== first + entries.length) continue;
        // It counts as sent, since the device's former owner may have sent it.
        entries.push({ parcel: item === null ? undefined : pack(messageFromItem(item)), wasSent: true });
      }
    }
    this.ready.emit();
  }

  #skipTo(index: number, next: number): void {
    const lane = this.#lane(index);
    for (; lane.first < next; lane.first++) lane.entries.shift();
  }

  #lane(index: number): Lane {
    return this.#lanes[index] as Lane;
  }
}
