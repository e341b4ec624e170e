import { GATEWAY_OPERATOR, nameOf, nameOn } from '../../acl/address.ts';
import type { Message } from '../../acl/message.ts';
import { isObject } from '../../encoding/value.ts';
import type { Node } from '../../node/node.ts';
import { RECORD } from '../../store/codec.ts';
import { defineTable } from '../../store/table.ts';
import { formsOf } from '../forms/feature.ts';
import { NumberedRecords } from './numbered-records.ts';
import type { Submissions } from './submissions.ts';

const INBOX = defineTable<InboxItem>('ui/inbox', { codec: RECORD });
const KEPT = 200;
const MAX_TEXT = 4000;

/** Something that the coordinator has said, or one of the device's own agents. */
export interface InboxItem {
  readonly id: number;
  /** An `answer` and an `acknowledgement` are to one report. A `notice` is to everyone. An `app` is from a local agent. */
  readonly kind: 'answer' | 'acknowledgement' | 'notice' | 'app';
  /** Empty for an acknowledgement. */
  readonly text: string;
  readonly receivedAt: number;
  /** The submission that it is about, if that report was made on a form. */
  readonly about?: number;
  readonly isRead: boolean;
}

/** The latest messages for the user. The operator's inbox has them too. */
export class UserInbox extends NumberedRecords<InboxItem> {
  constructor(
    private readonly node: Node,
    onChange: () => void,
    private readonly submissions: Submissions,
  ) {
    super(node.services.journal, INBOX, onChange);
  }

  note({ sender, performative, inReplyTo, content }: Message): void {
    if (performative !== 'inform' || !isObject(content)) return;
    const { host, services } = this.node;
    const text = typeof content.text === 'string' ? content.text : '';
    // An agent's text starts with its name, so that it cannot pass for the coordinator's.
    if (text && inReplyTo === undefined && formsOf(host, nameOn(services.node, sender)))
      this.#add('app', `${nameOf(sender)}: ${text}`);
    const isAcknowledged = inReplyTo !== undefined && content.acknowledged === true;
    if (sender !== GATEWAY_OPERATOR || (!text && !isAcknowledged)) return;
    const about = inReplyTo === undefined ? undefined : this.submissions.withReceipt(inReplyTo);
    if (about && isAcknowledged) this.submissions.acknowledge(about);
    this.#add(inReplyTo === undefined ? 'notice' : text ? 'answer' : 'acknowledgement', text, about?.id);
  }

  #add(kind: InboxItem['kind'], said: string, about?: number): void {
    const text = said.slice(0, MAX_TEXT).toWellFormed();
    this.put({ id: this.nextId, kind, text, receivedAt: this.node.services.time.now(), about, isRead: false });
    const items = this.newestFirst();
    const oldest = items.findLast(({ isRead }) => isRead) ?? items.at(-1);
    if (oldest && items.length > KEPT) this.delete(oldest.id);
  }
}
