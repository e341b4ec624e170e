import { Backoff } from '../../../runtime/base/backoff.ts';
import { messageOf, within } from '../../../runtime/base/errors.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { stringifyJson } from '../../../runtime/encoding/json.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { parseUrl } from '../../../runtime/platform/node/link-address.ts';
import { DiskQueue } from '../../../runtime/store/durable-queue.ts';
import { defineTable, defineValue } from '../../../runtime/store/table.ts';
import { isoTime } from '../../core/times.ts';
import { type Endpoint, type Failure, post, type WebhookEvent } from './webhook-post.ts';

export interface WebhookStatus {
  /** Without its path or login, which may be secret. */
  readonly origin: string | null;
  readonly queued: number;
  /** Events that the receiver has refused, and that are offered again now and then. */
  readonly setAside: number;
  readonly problem: string | null;
}

const SETTINGS = defineValue<{ readonly url: string | null }>('webhook');
const EVENTS = defineTable<WebhookEvent>('webhook-event');
const EVENTS_ENDS = defineValue<[number, number]>('webhook-event');
const ASIDE = defineTable<WebhookEvent>('webhook-aside');
const ASIDE_ENDS = defineValue<[number, number]>('webhook-aside');

const FIRST_RETRY = 1000;
const LONGEST_RETRY = 300_000;
const LONGEST_RETRY_AFTER = 3_600_000;
/** A refused event is set aside once this many attempts in a row have failed. */
const MOST_ATTEMPTS = 3;

/** A durable queue of events for one receiver, which gets them in order, except those it refuses. None is dropped. */
export class Webhook {
  #url: string | null = null;
  #problem: string | null = null;
  readonly #queue: DiskQueue<WebhookEvent>;
  readonly #aside: DiskQueue<WebhookEvent>;
  readonly #updated: Signal;
  readonly #stopping = new AbortController();

  constructor(private readonly node: Node) {
    const { journal, clock } = node.services;
    this.#queue = new DiskQueue(journal, EVENTS, EVENTS_ENDS);
    this.#aside = new DiskQueue(journal, ASIDE, ASIDE_ENDS);
    this.#updated = new Signal(clock);
  }

  async restore(): Promise<void> {
    this.#url = (await SETTINGS.get(this.node.services.journal))?.url ?? null;
    await Promise.all([this.#queue.restore(), this.#aside.restore()]);
  }

  /** @param address a new one, or `false` to end the webhook. Without it, the last one stays. */
  start(address: string | false | undefined, loadKey: () => Uint8Array): void {
    const wanted = address === false ? null : (address ?? this.#url);
    if (wanted === null) {
      for (const queue of [this.#queue, this.#aside]) while (queue.length > 0) queue.shift();
    } else {
      const url = within('--webhook', () => parseUrl(wanted, ['http', 'https'], 'https://example.org/hook'));
      const endpoint = { url, key: loadKey() };
      Promise.all([this.#deliverInOrder(endpoint), this.#retrySetAside(endpoint)]).catch((error) =>
        this.#stop(messageOf(error)),
      );
    }
    if (wanted === this.#url) return;
    this.#url = wanted;
    SETTINGS.put(this.node.services.journal, { url: wanted });
  }

  /** Queues an event in the journal's current commit, if there is a webhook. `type` is such as `alert.raised`. */
  publish(type: string, data: object): void {
    if (this.#url === null) return;
    const { time, randomBytes } = this.node.services;
    const body = stringifyJson({ type, timestamp: isoTime(time.now()), data });
    this.#queue.push({ id: `msg_${toHex(randomBytes(16))}`, body });
    this.#updated.notify();
  }

  status(): WebhookStatus {
    const origin = this.#url && new URL(this.#url).origin;
    return { origin, queued: this.#queue.length, setAside: this.#aside.length, problem: this.#problem };
  }

  close(): void {
    this.#stopping.abort();
  }

  async #deliverInOrder(endpoint: Endpoint): Promise<void> {
    const { signal } = this.#stopping;
    const backoff = new Backoff(FIRST_RETRY, LONGEST_RETRY);
    for (let failures = 0; ; ) {
      await this.#updated.until(() => this.#queue.length > 0, Number.POSITIVE_INFINITY, signal);
      const failure = await this.#attempt(endpoint, this.#queue);
      if (!failure) {
        if (this.#problem !== null) this.node.notice('the webhook works again.', 'info');
        failures = 0;
        backoff.reset();
        this.#problem = null;
        continue;
      }
      this.#reportProblem(failure.reason, 'Events wait, and are tried again.');
      if (++failures >= MOST_ATTEMPTS && failure.isRefusal) {
        this.#setAside(failure.event, this.#queue);
        this.node.notice(`the webhook's event ${failure.event.id} is set aside, since ${failure.reason}.`);
      }
      await this.#pause(this.#jittered(backoff.next(), failure));
    }
  }

  /** Retries the events that were set aside: at the start, and then every few minutes. */
  async #retrySetAside(endpoint: Endpoint): Promise<void> {
    for (; ; await this.#pause(LONGEST_RETRY)) {
      for (let left = this.#aside.length; left > 0; left--) {
        const failure = await this.#attempt(endpoint, this.#aside);
        if (!failure) continue;
        if (!failure.isRefusal) break;
        this.#setAside(failure.event, this.#aside);
        await this.#pause(this.#jittered(FIRST_RETRY, failure));
      }
    }
  }

  /** Posts a queue's oldest event, and removes it if it is taken. Throws if deliveries are to stop. */
  async #attempt(
    endpoint: Endpoint,
    queue: DiskQueue<WebhookEvent>,
  ): Promise<(Failure & { event: WebhookEvent }) | undefined> {
    const { journal, time } = this.node.services;
    const { signal } = this.#stopping;
    // The event must be on disk, and so must the removal of the last one, so that a crash repeats one at most.
    await journal.committed();
    signal.throwIfAborted();
    const event = await this.#oldestIn(queue);
    // Damage to the store may have cost it, which has raised an alert of its own.
    const failure = event && (await post(endpoint, event, time.now(), signal));
    signal.throwIfAborted();
    if (failure?.isGone) throw new Error(failure.reason);
    if (!failure) queue.shift();
    return event && failure && { ...failure, event };
  }

  /** Retries while the store fails. */
  async #oldestIn(queue: DiskQueue<WebhookEvent>): Promise<WebhookEvent | undefined> {
    for (; ; await this.#pause(FIRST_RETRY)) {
      try {
        const [event] = await queue.peek(1);
        return event;
      } catch (error) {
        this.#reportProblem(`its queue cannot be read: ${messageOf(error)}`, 'Events wait, and are tried again.');
      }
    }
  }

  #setAside(event: WebhookEvent, from: DiskQueue<WebhookEvent>): void {
    from.shift();
    this.#aside.push(event);
  }

  async #pause(milliseconds: number): Promise<void> {
    const { signal } = this.#stopping;
    await this.#updated.until(() => false, milliseconds, signal);
    signal.throwIfAborted();
  }

  #jittered(delay: number, { retryAfter = 0 }: Failure): number {
    const [random = 0] = this.node.services.randomBytes(1);
    return Math.max(delay * (1 - random / 512), Math.min(retryAfter, LONGEST_RETRY_AFTER));
  }

  #reportProblem(reason: string, consequence: string): void {
    if (reason !== this.#problem)
      this.node.notice(`the webhook at ${this.status().origin} failed: ${reason}. ${consequence}`);
    this.#problem = reason;
  }

  #stop(reason: string): void {
    if (!this.#stopping.signal.aborted) this.#reportProblem(reason, 'Events wait until the gateway starts again.');
    this.close();
  }
}
