import { type Clock, giveWay } from '../../../runtime/base/clock.ts';
import { decodeStored } from '../../../runtime/encoding/cbor.ts';
import type { Row } from '../../../runtime/store/store.ts';
import type { ToBranch, ToLead } from './relay.ts';

const NOTES_AT_A_TIME = 128;

/** Reads notes with pauses for other work. A backlog taken in one go could outlast the gateway's lease. */
export class NoteReader<Note extends ToLead | ToBranch> {
  #count = 0;

  constructor(private readonly clock: Clock) {}

  async read([, bytes]: Row, hear: (note: Note) => Promise<void> | void): Promise<void> {
    for (const note of decodeStored<Note[]>(bytes)) {
      if (++this.#count % NOTES_AT_A_TIME === 0) await giveWay(this.clock);
      await hear(note);
    }
  }
}
