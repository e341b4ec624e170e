import { type Clock, giveWay } from '../../../runtime/base/clock.ts';
import { decodeStored } from '../../../runtime/encoding/cbor.ts';
import type { ToBranch, ToLead } from './relay.ts';

const EVENTS_AT_A_TIME = 128;

/** Reads batches of events, with pauses for other work: a backlog read in one go could outlast the gateway's lease. */
export class BatchReader<Event extends ToLead | ToBranch> {
  #count = 0;

  constructor(private readonly clock: Clock) {}

  async read(batch: Uint8Array, handle: (event: Event) => Promise<void> | void): Promise<void> {
    for (const event of decodeStored<Event[]>(batch)) {
      if (++this.#count % EVENTS_AT_A_TIME === 0) await giveWay(this.clock);
      await handle(event);
    }
  }
}
