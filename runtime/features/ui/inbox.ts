import { GATEWAY_OPERATOR, nameOf } from '../../acl/address.ts';
import type { Message } from '../../acl/message.ts';
import { isObject, type Value } from '../../encoding/value.ts';
import type { NumberedRecords } from './numbered-records.ts';
import type { Submissions } from './submissions.ts';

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
export class UserInbox {
  constructor(
    private readonly records: NumberedRecords<InboxItem>,
    private readonly submissions: Submissions,
    /** Whether an agent offers forms on this device. */
    private readonly isShownHere: (address: string) => boolean,
  ) {}

  /** Newest first. */
  list(): InboxItem[] {
    return this.records.newestFirst();
  }

  note({ sender, performative, inReplyTo, content }: Message, receivedAt: number): void {
    if (performative === 'inform' && inReplyTo === undefined && this.isShownHere(sender) && isObject(content))
      this.#noteFromAgent(sender, content.text, receivedAt);
    if (sender !== GATEWAY_OPERATOR || performative !== 'inform' || !isObject(content)) return;
    const text = typeof content.text === 'string' ? content.text.slice(0, MAX_TEXT).toWellFormed() : '';
    const isAcknowledged = inReplyTo !== undefined && content.acknowledged === true;
    if (!text && !isAcknowledged) return;
    const about = inReplyTo === undefined ? undefined : this.submissions.withReceipt(inReplyTo);
    if (about && isAcknowledged) this.submissions.acknowledge(about);
    const kind = inReplyTo === undefined ? 'notice' : text ? 'answer' : 'acknowledgement';
    this.records.put({ id: this.records.nextId, kind, text, receivedAt, about: about?.id, isRead: false });
    this.#makeRoom();
  }

  markRead(id: number): void {
    const item = this.records.get(id);
    if (item && !item.isRead) this.records.put({ ...item, isRead: true });
  }

  /** The text starts with the agent's name, so that it cannot pass for the coordinator's. */
  #noteFromAgent(sender: string, said: Value | undefined, receivedAt: number): void {
    if (typeof said !== 'string' || said === '') return;
    const text = `${nameOf(sender)}: ${said}`.slice(0, MAX_TEXT).toWellFormed();
    this.records.put({ id: this.records.nextId, kind: 'app', text, receivedAt, about: undefined, isRead: false });
    this.#makeRoom();
  }

  #makeRoom(): void {
    const items = this.list();
    const oldest = items.findLast(({ isRead }) => isRead) ?? items.at(-1);
    if (oldest && items.length > KEPT) this.records.delete(oldest.id);
  }
}
