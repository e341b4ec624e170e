import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { Counts } from '../../../runtime/link/channel.ts';
import { type Hello, helloFromItem, type helloToItem, type Refusal } from '../../../runtime/link/greetings.ts';
import type { Receipt } from '../../../runtime/link/intake.ts';
import type { TroubleTexts } from '../../../runtime/link/records.ts';
import type { Row } from '../../../runtime/store/store.ts';
import type { Admission, Ending } from '../../core/sessions/connection.ts';

/*
 * What the lead and the branches tell each other. Each batch of notes is a row in their database, which its reader
 * deletes. The lead does so in the commit that acts on it, so a message that a branch has stored is taken once.
 */

export const RELAY = 'relay/';
/** Then the branch's id and the row's number. */
export const TO_LEAD = `${RELAY}up/`;
export const TO_BRANCH = `${RELAY}down/`;
/** Then a device's key. The row holds the id of the branch that owns it. */
export const OWNER = 'owner/';

/** What a branch needs of the database. Its rows are among the lead's. */
export interface RelayStore {
  /** The first rows under a prefix. */
  range(prefix: string, limit: number): Promise<Row[]>;
  /**
   * Writes a row and tells the lead, but only if the branch owns all these devices at that moment.
   * @returns those that it does not own
   */
  post(row: Row, branch: string, devices: readonly string[]): Promise<string[]>;
  delete(keys: readonly string[]): Promise<void>;
}

export const writeFailure = (error: unknown): MidgeError =>
  new MidgeError('storage', `cannot write to the database: ${messageOf(error)}.`);

/** A call, as its branch describes it. */
export interface CallNote {
  /** The branch's own number for it. */
  readonly call: number;
  readonly device: string;
  readonly hello: WireHello;
  readonly admission: Admission;
  readonly link: string;
}

export interface Traffic {
  readonly call: number;
  /** Since the last such note. */
  readonly counts: Counts;
  readonly silentFor: number;
  readonly lossRate: number | null;
}

export type ToLead =
  | { readonly kind: 'hello'; readonly question: number; readonly key: Uint8Array; readonly hello: WireHello }
  /** Asks for a device that has proved itself. */
  | ({ readonly kind: 'claim' } & CallNote)
  /** Answers a roll call, for a device that the branch has already. */
  | ({ readonly kind: 'present'; readonly silentFor?: number } & CallNote)
  | { readonly kind: 'message'; readonly device: string; readonly receipt: Receipt; readonly bytes: Uint8Array | null }
  | { readonly kind: 'acknowledged'; readonly call: number; readonly lane: number; readonly next: number }
  | { readonly kind: 'gone'; readonly call: number }
  | { readonly kind: 'troubles'; readonly call: number; readonly troubles: TroubleTexts }
  | { readonly kind: 'traffic'; readonly calls: readonly Traffic[]; readonly dropped: number };

export interface Grant {
  readonly name: string;
  readonly largestMessage: number;
  readonly taken: readonly Receipt[];
  /** For each lane of the device's outbox, its first number. */
  readonly firsts: readonly number[];
}

export type ToBranch =
  /** The lead knows none of the branch's calls: one of the two is new, or has been away. */
  | { readonly kind: 'roll-call' }
  /** The lead's clock has been set, and says this now. */
  | { readonly kind: 'clock'; readonly time: number }
  | { readonly kind: 'verdict'; readonly question: number; readonly verdict: Admission | Refusal }
  | ({ readonly kind: 'grant'; readonly call: number } & Grant)
  /** Records of whole messages from the outbox, as a packet would hold them. */
  | { readonly kind: 'cargo'; readonly call: number; readonly firsts: readonly number[]; readonly records: Uint8Array }
  | { readonly kind: 'taken'; readonly call: number; readonly taken: readonly Receipt[] }
  | { readonly kind: 'nudge'; readonly call: number }
  | { readonly kind: 'end'; readonly call: number; readonly cause: Ending };

export type WireHello = ReturnType<typeof helloToItem>;
export const helloIn = (hello: WireHello): Hello => helloFromItem(hello as Parameters<typeof helloFromItem>[0]);

export const encodeNotes = (notes: readonly (ToLead | ToBranch)[]): Uint8Array => encodeCbor(notes);
