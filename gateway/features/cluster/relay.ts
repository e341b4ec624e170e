import { type Clock, giveWay } from '../../../runtime/base/clock.ts';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { decodeStored, encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Counts } from '../../../runtime/link/channel.ts';
import { type Hello, helloFromItem, type helloToItem, type Refusal } from '../../../runtime/link/greetings.ts';
import type { Receipt } from '../../../runtime/link/intake.ts';
import type { TroubleTexts } from '../../../runtime/link/records.ts';
import { BYTES } from '../../../runtime/store/codec.ts';
import type { Row } from '../../../runtime/store/store.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Admission, Ending } from '../../core/sessions/connection.ts';

/*
 * The relay: the events that the lead and the branches send each other. Each batch of events is a row in their
 * database, which its reader deletes. The lead deletes it in the commit that acts on it, so each message is taken once.
 * Kinds and field names are stored, and are read by gateways of other releases.
 */

/** The prefix of both tables of batches. They are read as bytes, so that `BatchReader` can decode one at a time. */
export const RELAY = 'relay/';
/** By the branch's id and the row's number. */
export const TO_LEAD = defineTable('relay/up', { codec: BYTES });
/** By the branch's id, its generation and the row's number. */
export const TO_BRANCH = defineTable('relay/down', { codec: BYTES });
/** The id of the branch that owns each device, by the device's key. */
export const OWNERS = defineTable<string>('owner');

/** What a branch needs of the database. Its rows are in the lead's partition. */
export interface RelayStore {
  /** The first rows under a prefix. */
  range(prefix: string, limit: number): Promise<Row[]>;
  /**
   * Writes a row and notifies the lead, but only if the branch owns all these devices at that moment.
   * @returns the devices that it does not own
   */
  post(row: Row, branch: string, devices: readonly string[]): Promise<string[]>;
  delete(keys: readonly string[]): Promise<void>;
}

export function writeFailure(error: unknown): never {
  throw new MidgeError('storage', `cannot write to the database: ${messageOf(error)}.`);
}

/** A device's connection, as its branch describes it. */
export interface SessionInfo {
  /** The branch's number for the connection. Every event's `call` is one of these. */
  readonly call: number;
  readonly device: string;
  readonly hello: WireHello;
  readonly admission: Admission;
  readonly link: string;
}

export interface Traffic {
  readonly call: number;
  /** Since the last traffic report. */
  readonly counts: Counts;
  readonly silentFor: number;
  readonly lossRate: number | null;
}

export type ToLead =
  /** Asks whether a device may connect. The `verdict` carries the same `question` number. */
  | { readonly kind: 'hello'; readonly question: number; readonly key: Uint8Array; readonly hello: WireHello }
  /** Asks to own a device that has completed its handshake. The answer is a `grant` or an `end`. */
  | ({ readonly kind: 'claim' } & SessionInfo)
  /** Answers a `roll-call`, once for each session that the branch holds. */
  | ({ readonly kind: 'present'; readonly silentFor?: number } & SessionInfo)
  | { readonly kind: 'message'; readonly device: string; readonly receipt: Receipt; readonly bytes: Uint8Array | null }
  | { readonly kind: 'acknowledged'; readonly call: number; readonly lane: number; readonly next: number }
  | { readonly kind: 'gone'; readonly call: number }
  | { readonly kind: 'troubles'; readonly call: number; readonly troubles: TroubleTexts }
  | { readonly kind: 'traffic'; readonly calls: readonly Traffic[]; readonly dropped: number };

export interface Grant {
  readonly name: string;
  readonly largestMessage: number;
  readonly taken: readonly Receipt[];
  /** The number of the first message in each lane of the device's outbox. */
  readonly firsts: readonly number[];
}

export type ToBranch =
  /** Asks the branch to list its sessions, because one of the two has just started or come back. */
  | { readonly kind: 'roll-call' }
  /** The lead's clock has been set to this time. */
  | { readonly kind: 'clock'; readonly time: number }
  | { readonly kind: 'verdict'; readonly question: number; readonly verdict: Admission | Refusal }
  | ({ readonly kind: 'grant'; readonly call: number } & Grant)
  /** Records of whole messages from the outbox, as a packet would hold them. */
  | { readonly kind: 'cargo'; readonly call: number; readonly firsts: readonly number[]; readonly records: Uint8Array }
  /** How far the lead has got with the device's messages, after some came by mail. */
  | { readonly kind: 'taken'; readonly call: number; readonly taken: readonly Receipt[] }
  /** Asks the device to open a new session. */
  | { readonly kind: 'nudge'; readonly call: number }
  | { readonly kind: 'end'; readonly call: number; readonly cause: Ending };

export type WireHello = ReturnType<typeof helloToItem>;
export const helloIn = (hello: WireHello): Hello => helloFromItem(hello as Parameters<typeof helloFromItem>[0]);

export const encodeBatch = (events: readonly (ToLead | ToBranch)[]): Uint8Array => encodeCbor(events);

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
