import { addressOf, GATEWAY_MANAGER, isOperator, MANAGER, nodeOf } from '../../acl/address.ts';
import { type Parcel, pack, unpack } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import { bounce, failureReply, isComplaint, replyTo } from '../../acl/replies.ts';
import { Emitter } from '../../base/emitter.ts';
import { MidgeError, messageOf } from '../../base/errors.ts';
import { linkLimitOf } from '../../base/profiles.ts';
import { formatSize, KiB } from '../../base/units.ts';
import type { ValueObject } from '../../encoding/value.ts';
import { deadlineFailure } from '../../host/dispatch.ts';
import type { LogLine } from '../../host/log-buffer.ts';
import { sendBack } from '../../host/post.ts';
import type { Services } from '../../host/services.ts';
import { BYTES } from '../../store/codec.ts';
import { DurableQueue, type Ticket } from '../../store/durable-queue.ts';
import { defineTable } from '../../store/table.ts';
import { type Order, type OrderHandler, type Orders, orderIn, refuseOrder } from './orders.ts';

const ORDERS = defineTable('order', { codec: BYTES, lostRow: 'an order that waited' });
const LOG_PAGE_CHARACTERS = 8 * KiB;
const LONGEST_LOG_WAIT = 60_000;

/**
 * The service `node@NAME`, through which operators run a node. Orders are ordinary requests, so they are delivered
 * once and in order like any other. They are stored until carried out, since that takes more than one commit.
 */
export class Manager {
  /** An order has been carried out or refused, and its answer sent. */
  readonly answered = new Emitter<[order: Order]>();
  readonly #handlers = new Map<unknown, OrderHandler>();
  readonly #address: string;
  readonly #queue: DurableQueue<Uint8Array>;
  #lastOrder: Promise<void>;
  #begin!: () => void;
  #isClosed = false;

  constructor(private readonly services: Services) {
    this.#address = addressOf(MANAGER, services.node);
    this.#queue = new DurableQueue(services.journal, ORDERS);
    this.#lastOrder = new Promise((resolve) => {
      this.#begin = resolve;
    });
  }

  async restore(): Promise<void> {
    for await (const { ticket, item } of this.#queue.replay()) this.#enqueue(ticket, unpack(item).message);
  }

  addOrders(orders: Orders): void {
    for (const [action, handler] of Object.entries(orders)) this.#handlers.set(action, handler);
  }

  /** Starts carrying out orders. Call it once the agents are up. */
  begin(): void {
    this.#begin();
  }

  receive({ message, bytes }: Parcel): void {
    const { node, post } = this.services;
    // Replies and complaints are dropped: answering one could go on for ever.
    if (message.inReplyTo !== undefined || isComplaint(message)) return;
    const mayOrder = isOperator(message.sender, node) || message.sender === GATEWAY_MANAGER;
    if (!mayOrder || message.performative !== 'request') {
      const refusal = { code: 'denied', message: `${this.#address} takes only requests from operators.` } as const;
      sendBack(post, message, this.#address, refusal);
    } else if (orderIn(message).action === 'logs') this.#sendLogs(message, orderIn(message).args);
    else this.#enqueue(this.#queue.push(bytes), message);
  }

  /** Finishes the order at hand. The rest wait for the next run. */
  close(): Promise<void> {
    this.#isClosed = true;
    this.#begin();
    return this.#lastOrder;
  }

  #enqueue(ticket: Ticket, order: Message): void {
    this.#lastOrder = this.#lastOrder.then(async () => {
      if (this.#isClosed) return;
      const answer = await this.#answer(order);
      this.#queue.remove(ticket);
      this.services.post.send(answer);
      this.answered.emit(orderIn(order));
    });
  }

  async #answer(order: Message): Promise<Parcel> {
    const lapse = deadlineFailure(this.services, order);
    if (lapse) return pack(bounce(order, this.#address, lapse));
    // The gateway learns the outcome from status reports, so its answer has no content and follows them in their lane.
    const isFromGateway = order.sender === GATEWAY_MANAGER;
    const question = isFromGateway ? { ...order, priority: undefined } : order;
    try {
      const { action, args } = orderIn(order);
      const carryOut = this.#handlers.get(action) ?? refuseOrder(order);
      const result = await carryOut(args, order.sender, order);
      const isBare = isFromGateway && action !== 'report';
      const answer = pack(replyTo(question, this.#address, 'inform', isBare ? undefined : result));
      if (nodeOf(order.sender) !== this.services.node) this.#checkFitsLink(answer);
      return answer;
    } catch (error) {
      const failure = error instanceof MidgeError ? error : this.#interruption(error);
      return pack(failureReply(question, this.#address, failure));
    }
  }

  /** The other end would drop a larger answer, and the caller would only time out. */
  #checkFitsLink({ bytes }: Parcel): void {
    const limit = linkLimitOf(this.services.profile);
    if (bytes.length <= limit) return;
    const sizes = `${formatSize(bytes.length)}, and a link carries ${formatSize(limit)}`;
    throw new MidgeError('too-large', `the answer is ${sizes}. If it is an agent's state, have the agent shrink it.`);
  }

  /** An unexpected error, such as a failed read of the store, fails one order and not those behind it. */
  #interruption(error: unknown): MidgeError {
    const interruption = new MidgeError('interrupted', `the order was cut short: ${messageOf(error)}`);
    this.services.log.add(MANAGER, 'error', interruption.message);
    return interruption;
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
    const stopListening = log.added.on((line) => (name === undefined || line.agent === name) && finish());
    const cancel = clock.after(LONGEST_LOG_WAIT, finish);
  }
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
