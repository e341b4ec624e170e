import { addressOf, nameOf } from '../../acl/address.ts';
import { pack } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import { MidgeError } from '../../base/errors.ts';
import { isObject } from '../../encoding/value.ts';
import type { DeliveryStatus } from '../../node/delivery/deliveries.ts';
import type { Node } from '../../node/node.ts';
import { RECORD } from '../../store/codec.ts';
import { defineTable } from '../../store/table.ts';
import { type Entry, inputFor, isBlank, labelsOf, readForm } from '../forms/input.ts';
import { SUBMIT } from '../forms/values.ts';
import type { SavedReport } from '../reports/report-file.ts';
import type { TypedTime } from '../reports/time-corrector.ts';
import { messageOfFiling } from '../reports/wire-form.ts';
import { NumberedRecords } from './numbered-records.ts';
import { type Sheet, sheetOf, summaryOf } from './sheet.ts';
import { restsOnGuess, typedTimeIn } from './typed-times.ts';

const SUBMISSIONS = defineTable<Submitted>('ui/sent', { codec: RECORD });
/** Beyond this many, the oldest are forgotten, unless they are still on their way or need sending again. */
const KEPT = 200;

/**
 * `waiting` is for its agent's turn. `taken` is by an agent that named no message to another node. `unknown` is for
 * a message so far back that the node no longer follows it.
 */
export type SubmissionStatus = 'waiting' | 'taken' | DeliveryStatus | 'acknowledged' | 'unknown';

interface Submitted extends Sheet {
  readonly submittedAt: number;
  /** Rises with each submission, even if the device's clock goes back. */
  readonly order: number;
  /** The `replyWith` of the request to its agent. A report that came from a file has none. */
  readonly thread?: string;
  readonly status: SubmissionStatus;
  readonly reason?: string;
  /** What its agent returned: the id of the message that it became. */
  readonly receipt?: string;
}

export interface SubmissionView {
  readonly id: number;
  readonly title: string;
  readonly summary: string;
  readonly submittedAt: number;
  readonly answers: readonly { readonly label: string; readonly reading: string }[];
  readonly status: SubmissionStatus;
  /** Why it expired or was refused. */
  readonly reason: string | undefined;
  readonly receipt: string | undefined;
  readonly isCorrection: boolean;
  /** The submission that corrects it. */
  readonly replacedBy: number | undefined;
  readonly canCorrect: boolean;
}

export const hasFailed = (status: SubmissionStatus): boolean => status === 'refused' || status === 'expired';
export const needsAttention = ({ status, replacedBy }: SubmissionView): boolean =>
  hasFailed(status) && replacedBy === undefined;
export const isUnderWay = (status: SubmissionStatus): boolean =>
  status === 'waiting' || status === 'queued' || status === 'at-gateway';

/** The user's outbox: each submitted form, and what has become of it. */
export class Submissions extends NumberedRecords<Submitted> {
  constructor(
    private readonly node: Node,
    onChange: () => void,
    private readonly onRefused: (sheet: Sheet, reason: string) => void,
  ) {
    super(node.services.journal, SUBMISSIONS, onChange);
  }

  /** Newest first. */
  list(): SubmissionView[] {
    const all = this.#latestFirst();
    const successors = new Map(all.map(({ replaces, id }) => [replaces, id]));
    return all.map((item) => viewOf(item, this.#statusOf(item), successors.get(item.id)));
  }

  /** Sends the form to its agent, in the journal's current commit. */
  send(sheet: Sheet): void {
    const { operator, services } = this.node;
    const thread = operator.newId();
    this.#add(sheet, { thread, status: 'waiting' });
    const { values } = readForm(sheet.form, sheet.entries);
    const args = { form: sheet.formName, values, ...(sheet.corrects !== undefined && { corrects: sheet.corrects }) };
    const request: Message = {
      performative: 'request',
      sender: operator.address,
      receivers: [this.#addressOf(sheet)],
      replyWith: thread,
      content: { action: SUBMIT, args },
    };
    services.post.send(pack(request));
    this.#forgetOldest();
  }

  /** Sends a report that was filed for another gateway, under its own id, and lists it as `sheet`. */
  adopt(sheet: Sheet, { author, ...filing }: SavedReport): void {
    this.#add(sheet, { status: 'queued', receipt: filing.id });
    this.node.services.post.send(pack(messageOfFiling(filing, author)));
  }

  /** How the time of a report that is being sent was typed, if it came from a form. */
  typedTimeOf({ sender, replyWith }: Message, observedAt: number): TypedTime | undefined {
    const theirs = this.#latestFirst().filter((item) => this.#addressOf(item) === sender);
    // Until its agent has answered, a report is from the form that has waited longest.
    const item =
      theirs.find(({ receipt }) => receipt === replyWith) ?? theirs.findLast(({ status }) => status === 'waiting');
    if (!item) return undefined;
    const isFromFile = item.thread === undefined;
    return isFromFile ? { isSure: false, after: () => undefined } : typedTimeIn(item, observedAt, this.node.run);
  }

  /** Takes an agent's answer to a submitted form, in the commit of the agent's turn. Says whether this was one. */
  takeAnswer({ sender, inReplyTo, performative, content }: Message): boolean {
    const item = this.newestFirst().find(
      (one) => one.status === 'waiting' && one.thread === inReplyTo && this.#addressOf(one) === sender,
    );
    if (!item) return false;
    if (performative === 'inform') {
      const receipt = typeof content === 'string' ? content : undefined;
      this.put({ ...item, status: 'taken', receipt });
      if (receipt !== undefined) this.follow(receipt, sender);
    } else {
      this.delete(item.id);
      this.onRefused(sheetOf(item), String((isObject(content) && content.message) || `${nameOf(sender)} refused it.`));
    }
    return true;
  }

  /** Copies the status of a message, which the node forgets sooner than the user does. */
  follow(receipt: string, agent: string): void {
    const item = this.newestFirst().find((one) => one.receipt === receipt && this.#addressOf(one) === agent);
    const delivery = item && item.status !== 'acknowledged' && this.node.deliveries.worstOf(receipt, agent);
    if (delivery) this.put({ ...item, status: delivery.status, reason: delivery.reason ?? undefined });
  }

  withReceipt(receipt: string): Submitted | undefined {
    return this.newestFirst().find((one) => one.receipt === receipt);
  }

  acknowledge(item: Submitted): void {
    this.put({ ...item, status: 'acknowledged', reason: undefined });
  }

  /** A sheet with the same answers, to replace a submission. */
  correctionOf(id: number, newId: number): Sheet {
    const item = this.get(id);
    if (!item || !this.list().find((view) => view.id === id)?.canCorrect) {
      throw new MidgeError('conflict', 'Only the latest version of a form that has been sent on can be corrected.');
    }
    // A submission that never arrived cannot be replaced, so its correction replaces whatever it was to replace.
    const corrects = hasFailed(item.status) ? item.corrects : item.receipt;
    return { ...sheetOf(item), id: newId, entries: writtenOut(item), replaces: id, corrects };
  }

  #add(sheet: Sheet, progress: Pick<Submitted, 'status' | 'thread' | 'receipt'>): void {
    const order = (this.#latestFirst()[0]?.order ?? 0) + 1;
    this.put({ ...sheet, submittedAt: this.node.services.time.now(), order, ...progress });
  }

  #statusOf(item: Submitted): SubmissionStatus {
    const { status, receipt } = item;
    const isLost =
      receipt !== undefined && isUnderWay(status) && !this.node.deliveries.worstOf(receipt, this.#addressOf(item));
    return isLost ? 'unknown' : status;
  }

  #forgetOldest(): void {
    for (const { id, status, replacedBy } of this.list().slice(KEPT)) {
      if (!isUnderWay(status) && (!hasFailed(status) || replacedBy !== undefined)) this.delete(id);
    }
  }

  #latestFirst(): Submitted[] {
    return this.newestFirst().sort((a, b) => b.order - a.order);
  }

  #addressOf({ agent }: Sheet): string {
    return addressOf(agent, this.node.services.node);
  }
}

function viewOf(item: Submitted, status: SubmissionStatus, replacedBy: number | undefined): SubmissionView {
  const { id, form, entries, submittedAt, reason, receipt, replaces, thread } = item;
  const { fields } = readForm(form, entries);
  return {
    id,
    title: form.title,
    summary: summaryOf(fields),
    submittedAt,
    // Show what was sent even if it is not valid any more, as after the clock has been put right.
    answers: fields
      .filter(({ input }) => !isBlank(input))
      .map(({ field, input, reading }) => ({ label: field.label, reading: reading || labelsOf(field, input) })),
    status,
    reason,
    receipt,
    isCorrection: replaces !== undefined,
    replacedBy,
    canCorrect: thread !== undefined && receipt !== undefined && replacedBy === undefined,
  };
}

/** Makes times such as `10 min ago` absolute for a correction, unless they rest on a guessed clock. */
function writtenOut({ form, entries }: Sheet): Record<string, Entry> {
  const { fields, values } = readForm(form, entries);
  const result: Record<string, Entry> = {};
  for (const { name, field } of fields) {
    const [entry, value] = [entries[name], values[name]];
    if (!entry) continue;
    const staysAsTyped = value === undefined || (field.type === 'datetime' && restsOnGuess(entry));
    result[name] = staysAsTyped ? entry : { ...entry, input: inputFor(field, value, entry.zone) };
  }
  return result;
}
