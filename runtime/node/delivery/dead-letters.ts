import { addressOf, GATEWAY_OPERATOR, MANAGER } from '../../acl/address.ts';
import { pack } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import type { Failure } from '../../acl/replies.ts';
import { stringifyJson } from '../../encoding/json.ts';
import { withoutUndefined } from '../../encoding/value.ts';
import type { Services } from '../../host/services.ts';
import { raiseAlert } from '../health/alert.ts';

const LARGEST_CONTENT = 2000;
const LOG_EVERY = 60_000;

/** A failure that cannot reach its receiver cannot be sent back either, so it goes to the gateway's inbox. */
export class DeadLetters {
  #loggedAt = Number.NEGATIVE_INFINITY;
  #isOverflowing = false;

  constructor(private readonly services: Services) {}

  add(failure: Message, receiver: string, why: Failure): void {
    const { node, post, profile, clock, log } = this.services;
    const manager = addressOf(MANAGER, node);
    // Dead letters must not fill a device whose link stays down.
    const backlog = post.backlog(manager);
    if (backlog >= profile.outbox) {
      this.#reportOverflow(receiver);
      return;
    }
    if (backlog < profile.outbox / 2) this.#isOverflowing = false;
    post.send(pack(deadLetter(manager, failure, receiver, why)));
    if (clock.monotonic() - this.#loggedAt < LOG_EVERY) return;
    this.#loggedAt = clock.monotonic();
    log.add(MANAGER, 'warn', `failures for ${receiver} go to the inbox of ${GATEWAY_OPERATOR}: ${why.message}`);
  }

  #reportOverflow(receiver: string): void {
    if (this.#isOverflowing) return;
    this.#isOverflowing = true;
    const { node, log } = this.services;
    const text = `${node} had no room for more undeliverable failures, and has dropped some. The first was for ${receiver}.`;
    log.add(MANAGER, 'error', text);
    raiseAlert(this.services, text);
  }
}

function deadLetter(manager: string, failure: Message, receiver: string, why: Failure): Message {
  const { performative, sender, inReplyTo, content } = failure;
  const json = stringifyJson(content ?? null);
  const kept = json.length > LARGEST_CONTENT ? { start: json.slice(0, LARGEST_CONTENT).toWellFormed() } : { content };
  return {
    performative: 'inform',
    sender: manager,
    receivers: [GATEWAY_OPERATOR],
    ontology: 'midge-dead-letter',
    // The inbox shows it only to callers who may see this agent, which may be a visitor.
    conversationId: receiver,
    priority: 'bulk',
    content: withoutUndefined({ performative, sender, receiver, inReplyTo, ...kept, why: why.message }),
  };
}
