import { MidgeError } from '../../base/errors.ts';
import { DAY } from '../../base/units.ts';
import type { Services } from '../../host/services.ts';
import { BYTES, RECORD } from '../../store/codec.ts';
import { defineTable } from '../../store/table.ts';

const CALLS = defineTable<KeyedCall>('call', { codec: RECORD });
/** In JSON. */
const RESULTS = defineTable<string>('call-result');
const REPLIES = defineTable('call-reply', { codec: BYTES });
const MOST_FOR_A_CALLER = 50_000;

/** A call of the API that has an `Idempotency-Key`. */
export interface KeyedCall {
  readonly caller: string;
  readonly key: string;
  at: number;
  /** A hash of what it asked for. */
  readonly digest: string;
  /** Its messages, each with what it is about. */
  readonly sent: [subject: string, id: string][];
}

const pathOf = ({ caller, key }: KeyedCall): string => `${encodeURIComponent(caller)}/${key}`;
const replyKeyOf = (call: KeyedCall, place: number): string => `${pathOf(call)}/${place}`;

/** The keyed calls that have taken effect within a day. Their results and replies are on disk alone. */
export class KeyedCalls {
  /** By caller and then by key, oldest first. */
  readonly #calls = new Map<string, Map<string, KeyedCall>>();
  /** Where the reply to each message is to be kept, by its id. */
  readonly #awaited = new Map<string, string>();

  constructor(private readonly services: Pick<Services, 'journal' | 'time'>) {
    // A clock that is put forward must not expire a key while its caller is still retrying.
    services.time.clockSet.on((step) => {
      for (const calls of this.#calls.values()) for (const call of calls.values()) call.at += step;
    });
  }

  async restore(): Promise<void> {
    const { journal } = this.services;
    const answered = new Set<string>();
    for await (const [key] of REPLIES.scan(journal)) answered.add(key);
    const calls: KeyedCall[] = [];
    for await (const [, call] of CALLS.scan(journal)) calls.push(call);
    for (const call of calls.sort((a, b) => a.at - b.at)) {
      this.#index(call);
      for (const [place, [, id]] of call.sent.entries())
        if (!answered.has(replyKeyOf(call, place))) this.#awaited.set(id, replyKeyOf(call, place));
    }
  }

  /** The earlier call with that key, or else a new one, which counts once it is saved. */
  open(caller: string, key: string, digest: string): KeyedCall {
    this.services.time.review();
    this.#forgetOld();
    const calls = this.#calls.get(caller);
    const earlier = calls?.get(key);
    if (earlier && earlier.digest !== digest)
      throw new MidgeError('conflict', 'that Idempotency-Key has been used for another call. This one has not run.');
    if (!earlier && (calls?.size ?? 0) >= MOST_FOR_A_CALLER)
      throw new MidgeError(
        'quota',
        `a token may use ${MOST_FOR_A_CALLER} idempotency keys a day. This call has not run.`,
      );
    return earlier ?? { caller, key, at: this.services.time.now(), digest, sent: [] };
  }

  has(call: KeyedCall): boolean {
    return this.#calls.get(call.caller)?.get(call.key) === call;
  }

  save(call: KeyedCall): void {
    this.#index(call);
    CALLS.putLazy(this.services.journal, pathOf(call), call);
  }

  noteSent(call: KeyedCall, subject: string, id: string): void {
    this.#awaited.set(id, replyKeyOf(call, call.sent.length));
    call.sent.push([subject, id]);
    this.save(call);
  }

  keepReply(id: string, bytes: Uint8Array): void {
    const key = this.#awaited.get(id);
    if (key === undefined) return;
    this.#awaited.delete(id);
    REPLIES.put(this.services.journal, key, bytes);
  }

  /** @param place of the message in `call.sent` */
  replyTo(call: KeyedCall, place: number): Promise<Uint8Array | undefined> {
    const { journal } = this.services;
    return journal.settled(REPLIES.get(journal, replyKeyOf(call, place)));
  }

  keepResult(call: KeyedCall, json: string): void {
    RESULTS.put(this.services.journal, pathOf(call), json);
  }

  resultOf(call: KeyedCall): Promise<string | undefined> {
    const { journal } = this.services;
    return journal.settled(RESULTS.get(journal, pathOf(call)));
  }

  #index(call: KeyedCall): void {
    this.#calls.set(call.caller, (this.#calls.get(call.caller) ?? new Map()).set(call.key, call));
  }

  #forgetOld(): void {
    const now = this.services.time.now();
    for (const [caller, calls] of this.#calls) {
      for (const call of calls.values()) {
        if (now - call.at < DAY) break;
        calls.delete(call.key);
        this.#erase(call);
      }
      if (calls.size === 0) this.#calls.delete(caller);
    }
  }

  #erase(call: KeyedCall): void {
    const { journal } = this.services;
    CALLS.delete(journal, pathOf(call));
    RESULTS.delete(journal, pathOf(call));
    for (const [place, [, id]] of call.sent.entries()) {
      const key = replyKeyOf(call, place);
      REPLIES.delete(journal, key);
      if (this.#awaited.get(id) === key) this.#awaited.delete(id);
    }
  }
}
