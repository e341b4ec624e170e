import { type Parcel, unpack } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import type { Failure } from '../../acl/replies.ts';
import { MidgeError, refuse } from '../../base/errors.ts';
import { Signal } from '../../base/signal.ts';
import { fingerprintOf } from '../../bundle/signed.ts';
import { utf8 } from '../../encoding/bytes.ts';
import { fromJson, stringifyJson } from '../../encoding/json.ts';
import type { Services } from '../../host/services.ts';
import { type KeyedCall, KeyedCalls } from './keyed-calls.ts';
import type { Call, Route } from './route.ts';

const KEY = /^[\w-]{8,64}$/;
/** The levels of nesting that an answer may add around a value. */
const WRAPPERS = 8;

type Ending = { readonly result: unknown } | { readonly error: Failure };

/** A message of a call that has a key. */
export interface KeyedMessage {
  /** An earlier attempt has sent it. */
  readonly isSent: boolean;
  /** Call it in the commit that takes the message. */
  noteSent(): void;
  /** The reply that has come since that attempt. */
  reply(): Promise<Message | undefined>;
}

/**
 * Runs a call once for each of a caller's keys, which is stored in the commit that holds the call's effect. A repeat
 * gets the first result. A call that sends messages runs again instead, sending none twice, to get their replies.
 */
export class Idempotency {
  readonly #calls: KeyedCalls;
  readonly #running = new Set<string>();
  readonly #ended: Signal;
  /** The messages of the calls that are running, by id. */
  readonly #messages = new Map<string, KeyedMessage>();
  /** Results that must not or cannot be stored. */
  readonly #unstored = new WeakMap<KeyedCall, Ending>();

  constructor(services: Services) {
    this.#calls = new KeyedCalls(services);
    this.#ended = new Signal(services.clock);
  }

  restore(): Promise<void> {
    return this.#calls.restore();
  }

  /** The same route, for a call with this `Idempotency-Key`, if it has one. */
  guard(route: Route, key: unknown): Route {
    if (key === undefined || route.method === 'GET') return route;
    const handle = async (input: unknown, call: Call): Promise<unknown> => {
      if (typeof key !== 'string' || !KEY.test(key))
        refuse('an Idempotency-Key has 8 to 64 letters, digits, "-" and "_".');
      const owned = `${call.caller.name}/${key}`;
      while (this.#running.has(owned) && !call.signal.aborted)
        await this.#ended.wait(Number.POSITIVE_INFINITY, call.signal);
      if (this.#running.has(owned)) throw new MidgeError('interrupted', 'the caller has gone.');
      this.#running.add(owned);
      try {
        const keyed = this.#calls.open(call.caller.name, key, digestOf(route, input, call));
        const hasEnded = this.#calls.has(keyed) && keyed.sent.length === 0;
        return await (hasEnded ? this.#repeat(keyed) : this.#attempt(keyed, route, input, call));
      } finally {
        this.#running.delete(owned);
        this.#ended.notify();
      }
    };
    return { ...route, handle };
  }

  messageWith(id: string): KeyedMessage | undefined {
    return this.#messages.get(id);
  }

  /** Stores a reply if the call that it answers may be repeated. */
  hear({ message: { inReplyTo = '', performative }, bytes }: Parcel): void {
    if (performative !== 'agree') this.#calls.keepReply(inReplyTo, bytes);
  }

  async #attempt(keyed: KeyedCall, route: Route, input: unknown, call: Call): Promise<unknown> {
    const ids: string[] = [];
    const unrepeated = new Map<string, number[]>();
    for (const [place, [subject]] of keyed.sent.entries())
      unrepeated.set(subject, [...(unrepeated.get(subject) ?? []), place]);
    const idFor: Call['idFor'] = (subject, fresh) => {
      const place = unrepeated.get(subject)?.shift();
      const id = keyed.sent[place ?? -1]?.[1] ?? fresh;
      if (this.#messages.has(id))
        throw new MidgeError('conflict', 'another message with that "replyWith" is under way.');
      ids.push(id);
      this.#messages.set(id, {
        isSent: place !== undefined,
        noteSent: () => this.#calls.noteSent(keyed, subject, id),
        reply: () => this.#calls.replyTo(keyed, place as number).then((bytes) => bytes && unpack(bytes).message),
      });
      return id;
    };
    const record: Call['record'] = (action, subject, thread) => {
      const message = thread === undefined ? undefined : this.#messages.get(thread);
      const entry = message?.isSent ? 0 : call.record(action, subject, thread);
      if (!message) this.#calls.save(keyed);
      return entry;
    };
    try {
      const result = await route.handle(input, { ...call, record, idFor });
      this.#end(keyed, route, { result });
      return result;
    } catch (error) {
      if (error instanceof MidgeError) this.#end(keyed, route, { error: { code: error.code, message: error.message } });
      throw error;
    } finally {
      for (const id of ids) this.#messages.delete(id);
    }
  }

  #end(keyed: KeyedCall, { needs }: Route, ending: Ending): void {
    if (!this.#calls.has(keyed) || keyed.sent.length > 0) return;
    // Tokens are shown once, and stored only as hashes.
    const mayHoldSecret = !needs.includes('send') && !needs.includes('deploy');
    if ('result' in ending && (mayHoldSecret || !isPlain(ending.result))) this.#unstored.set(keyed, ending);
    else this.#calls.keepResult(keyed, stringifyJson(ending));
  }

  async #repeat(keyed: KeyedCall): Promise<unknown> {
    const stored = await this.#calls.resultOf(keyed);
    const ending = stored
      ? (fromJson(JSON.parse(stored), 'the answer', WRAPPERS) as Ending)
      : this.#unstored.get(keyed);
    if (!ending)
      throw new MidgeError(
        'conflict',
        'this call has been made already, and its answer was not kept. It has not run again.',
      );
    if ('error' in ending) throw new MidgeError(ending.error.code, ending.error.message);
    return ending.result;
  }
}

const isPlain = (result: unknown): boolean =>
  Array.isArray(result) || typeof result !== 'object' || result === null || result.constructor === Object;

/** Leaves `wait` out, since a repeat may wait for another length of time. */
function digestOf({ method, path }: Route, input: unknown, { caller }: Call): string {
  const fields = Object.entries(input as object).filter(([name]) => name !== 'wait');
  const sorted = fields.sort(([a], [b]) => (a < b ? -1 : 1));
  return fingerprintOf(utf8(stringifyJson([method, path, caller.labels, sorted])));
}
