import { addressOn, MANAGER, nameOf, nodeOf } from '../../acl/address.ts';
import { messageFromJson } from '../../acl/json-form.ts';
import type { Message } from '../../acl/message.ts';
import { MidgeError } from '../../base/errors.ts';
import { linkLimitOf, PI } from '../../base/profiles.ts';
import { isObject } from '../../encoding/value.ts';
import type { KeyedMessage } from '../api/idempotency.ts';
import type { DeliveryStatus } from '../delivery/deliveries.ts';
import type { Node } from '../node.ts';
import type { Draft } from '../operator/endpoint.ts';

/** What an operator hears back about a message. */
export interface Receipt {
  readonly id: string;
  /** It is `unknown` only to a call that is repeated after the message has dropped off the list of deliveries. */
  readonly status: DeliveryStatus | 'unknown';
  /** If it came in time. One that comes later goes to the inbox. */
  readonly reply?: Message;
}

export interface WaitOptions {
  /** How many milliseconds to wait for a reply. */
  readonly wait: number;
  /** Ends the wait early, as when the caller has gone. */
  readonly signal?: AbortSignal;
  /** Whose replies the caller may see. The default is any node's. */
  readonly mayHear?: (node: string) => boolean;
}

/** Sends a message as the node's operator, and waits for its reply. */
export async function ask(node: Node, draft: Draft, options: WaitOptions): Promise<Receipt> {
  const { wait, signal, mayHear = () => true } = options;
  const { operator, deliveries, idempotency, services } = node;
  const id = draft.replyWith ?? operator.newId();
  const receiver = draft.receivers[0] as string;
  let reply: Message | undefined;
  let finish = (): void => undefined;
  const finished = new Promise<void>((resolve) => {
    finish = resolve;
  });
  const stopListening = operator.awaitReply(id, mayHear, (message) => {
    reply = message;
    finish();
  });
  const tracker = deliveries.track(id, operator.address, draft.receivers);
  // A reply that has been taken is called back after its commit, and must not be missed.
  const giveUp = (): void => {
    stopListening();
    services.journal.afterCommit(finish);
  };
  const findEarlierReply = async (keyed: KeyedMessage): Promise<void> => {
    const earlier = await keyed.reply();
    if (!earlier || !mayHear(nodeOf(earlier.sender))) return;
    reply ??= earlier;
    deliveries.received(earlier);
    finish();
  };
  const cancelTimeout = services.clock.after(wait, giveUp);
  // A broadcast shares one signal, which gets slower with each listener.
  if (wait > 0) signal?.addEventListener('abort', giveUp);
  try {
    const keyed = idempotency.messageWith(id);
    const largest = nameOf(receiver) === MANAGER ? linkLimitOf(PI) : services.profile.message;
    const stored = keyed?.isSent
      ? findEarlierReply(keyed)
      : operator.send({ ...draft, replyWith: id }, largest, keyed?.noteSent);
    // A caller who does not wait looks in the inbox, so even an answer that beats the timer must go there.
    if (wait === 0) giveUp();
    await stored;
    await finished;
  } finally {
    stopListening();
    tracker.stop();
    cancelTimeout();
    signal?.removeEventListener('abort', giveUp);
  }
  return { id, status: tracker.worst() ?? (reply ? 'delivered' : 'unknown'), reply };
}

/** Reads a message for `ask` from parsed JSON. A receiver without a node is on this one. */
export function draftFromJson({ operator, services }: Node, json: unknown): Draft {
  const resolve = (receiver: unknown): unknown =>
    typeof receiver === 'string' ? addressOn(services.node, receiver) : receiver;
  const fields =
    isObject(json) && Array.isArray(json.receivers) ? { ...json, receivers: json.receivers.map(resolve) } : json;
  const { sender, ...draft } = messageFromJson(fields, { sender: operator.address });
  if (sender !== operator.address)
    throw new MidgeError('denied', `operators send as ${operator.address}. Leave "sender" out.`);
  return draft;
}

/** Gives a message a deadline by the node's time, which may not be that of whoever typed it. */
export function expiring({ services }: Node, draft: Draft, milliseconds: number | undefined): Draft {
  // Notice any clock step first, or it would later move this deadline too.
  services.time.review();
  if (milliseconds === undefined || draft.replyBy !== undefined) return draft;
  if (!services.time.isKnown && draft.receivers.some((receiver) => nodeOf(receiver) !== services.node)) {
    throw new MidgeError(
      'time-unknown',
      `${services.node} has not learnt the time, so it cannot set a deadline. Add --expires never.`,
    );
  }
  // If the clock is a guess, the message may expire early once the true time is known. That is safer than running late.
  return { ...draft, replyBy: new Date(services.time.now() + milliseconds).toISOString() };
}
