import { addressOf, MANAGER } from '../acl/address.ts';
import { type Parcel, pack, unpack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { bounce, failureReply, isComplaint, replyTo } from '../acl/replies.ts';
import { isObject, type Value, type ValueObject } from '../encoding/value.ts';
import { MidgeError, quote } from '../errors.ts';
import { isOperator } from '../host/contacts.ts';
import type { Host } from '../host/host.ts';
import type { LogLine } from '../host/log-book.ts';
import { lapseOf } from '../host/routing.ts';
import type { Services } from '../host/services.ts';
import { fromSortable, sortable } from '../store/store.ts';
import { KiB } from '../units.ts';

const LOG_PAGE_CHARACTERS = 8 * KiB;
const LONGEST_LOG_WAIT = 60_000;

/**
 * The agent `node@NAME`, through which operators run a node. Orders are ordinary requests, so they are delivered
 * once and in order like any other. They are stored until carried out, since that takes more than one commit.
 */
export class Manager {
  readonly #address: string;
  #lastNumber = 0;
  #lastOrder: Promise<void>;
  #begin!: () => void;
  #isClosed = false;

  constructor(
    private readonly services: Services,
    private readonly host: Host,
  ) {
    this.#address = addressOf(MANAGER, services.node);
    this.#lastOrder = new Promise((resolve) => {
      this.#begin = resolve;
    });
  }

  async restore(): Promise<void> {
    for await (const [number, bytes] of this.services.journal.scan('order/')) {
      this.#lastNumber = fromSortable(number);
      this.#enqueue(`order/${number}`, unpack(bytes).message);
    }
  }

  /** Orders wait for this, so that they find the agents up. */
  begin(): void {
    this.#begin();
  }

  receive({ message, bytes }: Parcel): void {
    const { node, journal, post } = this.services;
    if (!isOperator(message.sender, node) || message.performative !== 'request') {
      const refusal = { code: 'denied', message: `${this.#address} takes only requests from operators.` } as const;
      if (!isComplaint(message)) post.send(pack(bounce(message, this.#address, refusal)));
    } else if (orderIn(message).action === 'logs') this.#sendLogs(message, orderIn(message).args);
    else {
      const key = `order/${sortable(++this.#lastNumber)}`;
      journal.put(key, bytes);
      this.#enqueue(key, message);
    }
  }

  /** Finishes the order at hand. The rest wait for the next run. */
  close(): Promise<void> {
    this.#isClosed = true;
    this.#begin();
    return this.#lastOrder;
  }

  #enqueue(key: string, order: Message): void {
    const { journal, post } = this.services;
    this.#lastOrder = this.#lastOrder.then(async () => {
      if (this.#isClosed) return;
      const answer = await this.#answer(order);
      journal.retract(key);
      post.send(pack(answer));
    });
  }

  async #answer(order: Message): Promise<Message> {
    const lapse = lapseOf(this.services, order);
    if (lapse) return bounce(order, this.#address, lapse);
    try {
      return replyTo(order, this.#address, 'inform', await this.#carryOut(orderIn(order)));
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      return failureReply(order, this.#address, error);
    }
  }

  #carryOut({ action, args }: Order): Promise<Value> {
    const { host } = this;
    const name = typeof args.name === 'string' ? args.name : undefined;
    if (action === 'install' && args.bundle instanceof Uint8Array) {
      const pinned = typeof args.pinned === 'boolean' ? args.pinned : undefined;
      return host.install(args.bundle, { name, pinned, config: isObject(args.config) ? args.config : undefined });
    }
    if (name !== undefined && action === 'inspect') return host.inspect(name, this.services.profile.state / 2);
    if (name !== undefined && (action === 'start' || action === 'stop' || action === 'remove'))
      return host[action](name);
    throw new MidgeError('bad-input', `${quote(action)} is not an order, or lacks its arguments.`);
  }

  /** With `wait`, the answer comes only when there is a new line, so that following a quiet log costs few bytes. */
  #sendLogs(order: Message, { after, name, wait }: ValueObject): void {
    const { log, post, clock } = this.services;
    const read = (): LogLine[] => log.read(Number(after ?? 0), typeof name === 'string' ? name : undefined);
    const answer = (): void => post.send(pack(replyTo(order, this.#address, 'inform', pageOf(read()))));
    if (!wait || read().length > 0) {
      answer();
      return;
    }
    const finish = (): void => {
      stopListening();
      cancel();
      clock.soon(answer);
    };
    const stopListening = log.listen((line) => (name === undefined || line.agent === name) && finish());
    const cancel = clock.after(LONGEST_LOG_WAIT, finish);
  }
}

interface Order {
  readonly action: Value | undefined;
  readonly args: ValueObject;
}

function orderIn({ content }: Message): Order {
  const { action, args } = isObject(content) ? content : ({} as ValueObject);
  return { action, args: isObject(args) ? args : {} };
}

export type LogPage = { readonly lines: LogLine[]; readonly hasMore: boolean };

function pageOf(lines: LogLine[]): LogPage {
  let room = LOG_PAGE_CHARACTERS;
  const end = lines.findIndex(({ text }) => {
    room -= text.length + 100;
    return room < 0;
  });
  const count = end < 0 ? lines.length : Math.max(1, end);
  return { lines: lines.slice(0, count), hasMore: count < lines.length };
}
