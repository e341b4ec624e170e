import { GATEWAY_MANAGER, GATEWAY_OPERATOR, MANAGER, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { type Message, PRIORITIES, type Priority } from '../../../runtime/acl/message.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import type { Waiting } from '../../../runtime/link/outbox.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import type { Call } from '../../../runtime/node/api/route.ts';
import { subjectOf } from '../../../runtime/node/delivery/deliveries.ts';
import { orderIn } from '../../../runtime/node/manager/orders.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Member } from './member.ts';

/**
 * An `order` from an operator changes something on the device, and a `question` only asks. A `deployment` belongs to
 * a rollout, and the rest of what the gateway says by itself is `internal`.
 */
export const QUEUE_KINDS = ['message', 'order', 'question', 'deployment', 'internal'] as const;
export type QueueKind = (typeof QUEUE_KINDS)[number];

/** A message that waits at the gateway. Its `priority` and `number` identify it in its device's queue. */
export interface QueuedMessage {
  readonly priority: Priority;
  readonly number: number;
  readonly kind: QueueKind;
  /** Its `replyWith`. This and `from` are null if its sender is not the caller's to see. */
  readonly id: string | null;
  readonly from: string | null;
  readonly to: readonly string[];
  /** Its action, or else its performative. */
  readonly subject: string;
  /** The agent that an order or a question is about. */
  readonly agent: string | null;
  readonly bytes: number;
  /** Known for the latest of those that the gateway sent itself. */
  readonly sentAt: string | null;
  readonly expiresAt: string | null;
  /** It has been sent, and the device has not confirmed it. */
  readonly mayHaveGone: boolean;
  /** By this caller. */
  readonly canCancel: boolean;
}

export interface QueuePage {
  /** Of the kind that was asked for. */
  readonly total: number;
  readonly counts: Readonly<Record<QueueKind, number>>;
  readonly messages: readonly QueuedMessage[];
}

export interface QueueSummary {
  /** How many are for its agents, as against orders, questions and the gateway's own. */
  readonly messages: number;
  /** Operators' orders that it has yet to take, such as to stop an agent. */
  readonly orders: readonly QueuedMessage[];
}

const QUESTIONS: readonly unknown[] = ['inspect', 'state', 'logs', 'io'];
const SPACE_QUESTIONS: readonly unknown[] = ['get', 'list'];
const DEPLOYMENTS: readonly unknown[] = ['install', 'remove', 'park'];

function kindOf(message: Message): QueueKind {
  const { sender, receivers } = message;
  const { action, args } = orderIn(message);
  if (sender === GATEWAY_MANAGER) return DEPLOYMENTS.includes(action) ? 'deployment' : 'internal';
  if (sender !== GATEWAY_OPERATOR || !receivers.some((receiver) => nameOf(receiver) === MANAGER)) return 'message';
  const isQuestion = action === 'space' ? SPACE_QUESTIONS.includes(args.verb) : QUESTIONS.includes(action);
  return isQuestion ? 'question' : 'order';
}

/** What waits at the gateway for one device, as one caller may see and change it. */
export class DeviceQueue {
  constructor(
    private readonly node: Node,
    private readonly member: Member,
    private readonly caller: Caller,
  ) {}

  page(kind: QueueKind | undefined, offset: number, limit: number): QueuePage {
    const counts = { message: 0, order: 0, question: 0, deployment: 0, internal: 0 };
    const matching = this.#waiting.filter(({ parcel }) => {
      const found = kindOf(parcel.message);
      counts[found]++;
      return found === (kind ?? found);
    });
    const messages = matching.slice(offset, offset + limit).map((waiting) => this.#describe(waiting));
    return { total: matching.length, counts, messages };
  }

  summary(): QueueSummary {
    const { counts, messages: orders } = this.page('order', 0, Number.POSITIVE_INFINITY);
    return { messages: counts.message, orders };
  }

  cancel(priority: Priority, number: number, record: Call['record']): QueuedMessage {
    const { member, caller } = this;
    const waiting = this.#waiting.find((one) => PRIORITIES[one.lane] === priority && one.number === number);
    if (!waiting) {
      throw new MidgeError(
        'not-found',
        `no ${priority} message ${number} is waiting for ${member.name}. It may have gone, expired or been cancelled.`,
      );
    }
    const obstacle = this.#obstacleTo(waiting);
    if (obstacle) throw new MidgeError(...obstacle);
    const { message } = waiting.parcel;
    const cancelled = this.#describe(waiting);
    record('cancel', `${cancelled.subject} from ${message.sender} to ${cancelled.to.join(', ')}`);
    member.withdraw((other) => other === message);
    member.returnToSender(message, {
      code: 'cancelled',
      message: `${caller.name} cancelled it while it waited for ${member.name}. It has not run.`,
    });
    return cancelled;
  }

  get #waiting(): Waiting[] {
    return [...this.member.channel.outbox.waiting()];
  }

  #maySee({ sender }: Message): boolean {
    return sender === GATEWAY_OPERATOR || sender === GATEWAY_MANAGER || this.caller.reaches(nodeOf(sender));
  }

  /** Why the caller cannot cancel it, if so. */
  #obstacleTo({ parcel: { message }, wasSent }: Waiting): ConstructorParameters<typeof MidgeError> | undefined {
    const { caller, member } = this;
    const kind = kindOf(message);
    const needed = kind === 'order' ? 'deploy' : 'send';
    if (kind === 'deployment') return ['conflict', 'it belongs to a rollout. Stop that with `midge rollout abort`.'];
    if (kind === 'internal') return ['conflict', "it is the gateway's own, and cannot be cancelled."];
    if (!this.#maySee(message) || !caller.actions.some((action) => action === needed || action === 'admin'))
      return ['denied', `the token "${caller.name}" must allow ${needed}, and reach the message's sender.`];
    if (wasSent) return ['conflict', `it has been sent, so only ${member.name} can say whether it has run.`];
    return undefined;
  }

  #describe(waiting: Waiting): QueuedMessage {
    const { lane, number, parcel, wasSent } = waiting;
    const { message, bytes } = parcel;
    const { sender, receivers, replyWith, replyBy } = message;
    const kind = kindOf(message);
    const isVisible = this.#maySee(message);
    const to = receivers.filter((address) => receivers.length === 1 || nodeOf(address) === this.member.name);
    const { name } = orderIn(message).args;
    const sentAt = this.node.deliveries.sentAt(replyWith ?? '', sender, to[0] ?? '');
    return {
      priority: PRIORITIES[lane] as Priority,
      number,
      kind,
      id: isVisible ? (replyWith ?? null) : null,
      from: isVisible ? sender : null,
      to,
      subject: isVisible ? subjectOf(message) : message.performative,
      agent: kind !== 'message' && typeof name === 'string' ? name : null,
      bytes: bytes.length,
      sentAt: sentAt === undefined ? null : new Date(sentAt).toISOString(),
      expiresAt: replyBy ?? null,
      mayHaveGone: wasSent,
      canCancel: this.#obstacleTo(waiting) === undefined,
    };
  }
}
