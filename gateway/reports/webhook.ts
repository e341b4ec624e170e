import { toHex } from '../../runtime/encoding/bytes.ts';
import { decodeStored, encodeCbor } from '../../runtime/encoding/cbor.ts';
import { stringifyJson } from '../../runtime/encoding/json.ts';
import { messageOf, within } from '../../runtime/errors.ts';
import { Bell } from '../../runtime/node/bell.ts';
import type { Node } from '../../runtime/node/node.ts';
import { parseUrl } from '../../runtime/nodejs/link-address.ts';
import { sortable } from '../../runtime/store/store.ts';
import { isoTime } from './records.ts';
import { type Endpoint, post, type Setback, type WebhookEvent } from './webhook-post.ts';

export interface WebhookStatus {
  /** Without its path or login, which may be secret. */
  readonly origin: string | null;
  readonly queued: number;
  readonly problem: string | null;
}

/** Events `delivered + 1` to `published` are waiting. */
interface Progress {
  url: string | null;
  delivered: number;
  published: number;
}

const FIRST_RETRY = 1000;
const LONGEST_RETRY = 300_000;
const LONGEST_RETRY_AFTER = 3_600_000;

const eventKey = (number: number): string => `webhook-event/${sortable(number)}`;

/** A durable queue of events for one receiver, which gets them in order. None is given up on. */
export class Webhook {
  #progress: Progress = { url: null, delivered: 0, published: 0 };
  #problem: string | null = null;
  readonly #bell: Bell;
  readonly #closing = new AbortController();

  constructor(private readonly node: Node) {
    this.#bell = new Bell(node.services.clock);
  }

  async restore(): Promise<void> {
    const stored = await this.node.services.journal.get('webhook');
    if (stored) this.#progress = decodeStored<Progress>(stored);
  }

  /** @param address a new one, or `false` to end the webhook. Without it, the last one stays. */
  start(address: string | false | undefined, loadKey: () => Uint8Array): void {
    const wanted = address === false ? null : (address ?? this.#progress.url);
    if (wanted === null) {
      while (this.#queued > 0) this.#shift();
    } else {
      const url = within('--webhook', () => parseUrl(wanted, ['http', 'https'], 'https://example.org/hook'));
      this.#deliverAll({ url, key: loadKey() }).catch((error) => this.#complain(messageOf(error), 'It has stopped.'));
    }
    if (wanted === this.#progress.url) return;
    this.#progress.url = wanted;
    this.#save();
  }

  /** Queues an event in the journal's current commit, if there is a webhook. `type` is such as `alert.raised`. */
  publish(type: string, data: object): void {
    if (this.#progress.url === null) return;
    const { journal, time, randomBytes } = this.node.services;
    const body = stringifyJson({ type, timestamp: isoTime(time.now()), data });
    const event: WebhookEvent = { id: `msg_${toHex(randomBytes(16))}`, body };
    journal.put(eventKey(++this.#progress.published), encodeCbor(event));
    this.#save();
    this.#bell.ring();
  }

  status(): WebhookStatus {
    const { url } = this.#progress;
    return { origin: url && new URL(url).origin, queued: this.#queued, problem: this.#problem };
  }

  close(): void {
    this.#closing.abort();
  }

  get #queued(): number {
    return this.#progress.published - this.#progress.delivered;
  }

  async #deliverAll(endpoint: Endpoint): Promise<void> {
    const { journal, time } = this.node.services;
    const { signal } = this.#closing;
    for (let failures = 0; ; ) {
      await this.#bell.until(() => this.#queued > 0, Number.POSITIVE_INFINITY, signal);
      // The event must be on disk, and so must the news of the last one, so that a crash repeats one at most.
      await journal.committed();
      if (signal.aborted) return;
      const event = decodeStored<WebhookEvent>(
        (await journal.get(eventKey(this.#progress.delivered + 1))) as Uint8Array,
      );
      const setback = await post(endpoint, event, time.now(), signal);
      if (signal.aborted) return;
      if (setback?.isGone) return this.#complain(setback.reason, 'Events wait until the gateway starts again.');
      if (setback) {
        this.#complain(setback.reason, 'Events wait, and are tried again.');
        await this.#bell.until(() => false, this.#pauseAfter(failures++, setback), signal);
        continue;
      }
      if (failures > 0) this.node.notice('the webhook works again.', 'info');
      failures = 0;
      this.#problem = null;
      this.#shift();
    }
  }

  #pauseAfter(failures: number, { retryAfter = 0 }: Setback): number {
    const [random = 0] = this.node.services.randomBytes(1);
    const backoff = Math.min(LONGEST_RETRY, FIRST_RETRY * 2 ** failures) * (1 - random / 512);
    return Math.max(backoff, Math.min(retryAfter, LONGEST_RETRY_AFTER));
  }

  #complain(reason: string, outlook: string): void {
    if (reason !== this.#problem)
      this.node.notice(`the webhook at ${this.status().origin} failed: ${reason}. ${outlook}`);
    this.#problem = reason;
  }

  #shift(): void {
    this.node.services.journal.delete(eventKey(++this.#progress.delivered));
    this.#save();
  }

  #save(): void {
    this.node.services.journal.put('webhook', () => encodeCbor(this.#progress));
  }
}
