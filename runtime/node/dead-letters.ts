import { addressOf, GATEWAY_OPERATOR, MANAGER, OPERATOR } from '../acl/address.ts';
import { pack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import type { Failure } from '../acl/replies.ts';
import { stringifyJson } from '../encoding/json.ts';
import { withoutUndefined } from '../encoding/value.ts';
import type { Services } from '../host/services.ts';

const LARGEST_CONTENT = 2000;
const LOG_EVERY = 60_000;

/** A failure that cannot reach its receiver cannot be sent back either, so it goes to the operators' inbox. */
export class DeadLetters {
  #loggedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly services: Services) {}

  add({ performative, sender, inReplyTo, content }: Message, receiver: string, why: Failure): void {
    const { node, post, profile, clock, log } = this.services;
    const manager = addressOf(MANAGER, node);
    // With the link down for long, they must not fill the device.
    const keeper = post.backlog(manager) < profile.outbox ? GATEWAY_OPERATOR : addressOf(OPERATOR, node);
    const json = stringifyJson(content ?? null);
    const kept = json.length > LARGEST_CONTENT ? { start: json.slice(0, LARGEST_CONTENT).toWellFormed() } : { content };
    post.send(
      pack({
        performative: 'inform',
        sender: manager,
        receivers: [keeper],
        ontology: 'midge-dead-letter',
        // It is for those who may see its receiver, which may be a visitor.
        conversationId: receiver,
        priority: 'bulk',
        content: withoutUndefined({ performative, sender, receiver, inReplyTo, ...kept, why: why.message }),
      }),
    );
    if (clock.monotonic() - this.#loggedAt < LOG_EVERY) return;
    this.#loggedAt = clock.monotonic();
    log.add(MANAGER, 'warn', `failures for ${receiver} go to the inbox of ${keeper}: ${why.message}`);
  }
}
