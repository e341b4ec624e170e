import { GATEWAY_MANAGER } from '../acl/address.ts';
import { type Parcel, pack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import type { ValueObject } from '../encoding/value.ts';

/* A notice calls one of an agent's hooks exactly once, through any crash, by being a message in its mailbox. */

const NOTICE = 'notice';

export type Notice = { readonly hook: string; readonly input: ValueObject };

/** Its sender is one that no agent or device can send as, so it cannot be forged. */
export function noticeTo(agent: string, content: Notice, priority: Message['priority'] = 'urgent'): Parcel {
  return pack({
    performative: 'inform',
    sender: GATEWAY_MANAGER,
    receivers: [agent],
    ontology: NOTICE,
    content,
    priority,
  });
}

export const noticeIn = ({ ontology, sender, content }: Message): Notice | undefined =>
  ontology === NOTICE && sender === GATEWAY_MANAGER ? (content as Notice) : undefined;
