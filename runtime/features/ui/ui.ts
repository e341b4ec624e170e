import { MANAGER, OPERATOR } from '../../acl/address.ts';
import type { Message } from '../../acl/message.ts';
import { MidgeError } from '../../base/errors.ts';
import type { Refusal } from '../../link/greetings.ts';
import type { Node } from '../../node/node.ts';
import { defineTable } from '../../store/table.ts';
import { formsOf } from '../forms/feature.ts';
import type { Input } from '../forms/input.ts';
import type { Setting } from '../forms/moment.ts';
import { devicesOf, type SavedReport } from '../reports/report-file.ts';
import type { TypedTime } from '../reports/time-corrector.ts';
import { sheetOfSaved } from './adopted.ts';
import { Drafts, type DraftView } from './drafts.ts';
import { type InboxItem, UserInbox } from './inbox.ts';
import { Submissions, type SubmissionView } from './submissions.ts';
import { withTimeLearnt } from './typed-times.ts';

const TURNED_AWAY = defineTable<Refusal>('ui').at('turned-away');

export interface OfferedForm {
  readonly agent: string;
  readonly name: string;
  readonly title: string;
}

export interface DeviceView {
  readonly name: string;
  readonly isOnline: boolean;
  /** Why its gateway would not let it in, when it last connected. It outlasts a restart. */
  readonly turnedAway: Refusal | undefined;
  readonly zone: string;
  /** Why nothing can be saved now. What is typed meanwhile is saved once this clears. */
  readonly trouble: string | undefined;
}

/**
 * The user's side of a device, for any screen. Arguments and results are plain data, so they can cross to and from a
 * Worker. What cannot be done throws a `MidgeError` whose message is for the user.
 */
export class Ui {
  readonly #listeners = new Set<() => void>();
  readonly #drafts: Drafts;
  readonly #submissions: Submissions;
  readonly #inbox: UserInbox;
  #isOnline = false;
  #turnedAway: Refusal | undefined;
  #isNewsPending = false;

  constructor(
    private readonly node: Node,
    private zone?: string,
  ) {
    const { time, log } = node.services;
    const announce = (): void => this.#announce();
    this.#drafts = new Drafts(node, announce, () => this.#setting());
    this.#submissions = new Submissions(node, announce, (sheet, reason) => this.#drafts.takeBack(sheet, reason));
    this.#inbox = new UserInbox(node, announce, this.#submissions);

    node.host.onStatus(announce);
    // The node logs it when its storage fails or recovers.
    log.added.on(({ agent }) => agent === MANAGER && announce());
    time.corrected.on((shift) => {
      for (const draft of this.#drafts.values()) {
        const corrected = withTimeLearnt(draft, node.run, shift);
        if (corrected) this.#drafts.put(corrected);
      }
      for (const sent of this.#submissions.values()) {
        const corrected = withTimeLearnt(sent, node.run, shift);
        // It was typed by the wrong clock, so it was filed by that clock too.
        if (corrected) this.#submissions.put({ ...corrected, submittedAt: sent.submittedAt + shift });
      }
    });
    node.deliveries.advanced.on((id, from) => this.#submissions.follow(id, from));
    node.router.addHandler(OPERATOR, ({ message }) => {
      this.#inbox.note(message);
      return this.#submissions.takeAnswer(message);
    });
  }

  async restore(): Promise<this> {
    for (const records of [this.#drafts, this.#submissions, this.#inbox]) await records.restore();
    this.#turnedAway = await TURNED_AWAY.get(this.node.services.journal);
    return this;
  }

  setLink(isUp: boolean): void {
    this.#isOnline = isUp;
    if (isUp) this.setRefusal(undefined);
    this.#announce();
  }

  setRefusal(refusal: Refusal | undefined): void {
    if (refusal === this.#turnedAway) return;
    this.#turnedAway = refusal;
    const { journal } = this.node.services;
    // `protocol` is not stored: the upgrade that cures it restarts the device.
    if (refusal && refusal !== 'protocol') TURNED_AWAY.put(journal, refusal);
    else TURNED_AWAY.delete(journal);
    this.#announce();
  }

  /**
   * Calls back soon after anything here may have changed.
   * @returns a way to stop listening
   */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  device(): DeviceView {
    const { node, journal } = this.node.services;
    const link = { isOnline: this.#isOnline, turnedAway: this.#turnedAway };
    return { name: node, ...link, zone: this.#zone(), trouble: journal.trouble?.message };
  }

  forms(): OfferedForm[] {
    const { host } = this.node;
    return host
      .list()
      .flatMap(({ name: agent }) =>
        Object.entries(formsOf(host, agent) ?? {}).map(([name, { title }]) => ({ agent, name, title })),
      );
  }

  /** @returns the id of a new draft */
  begin(agent: string, form: string): number {
    const id = this.#newSheetId();
    this.#drafts.begin(id, agent, form);
    return id;
  }

  drafts(): DraftView[] {
    return this.#drafts.list();
  }

  draft(id: number): DraftView | undefined {
    return this.#drafts.view(id);
  }

  /** Keeps an input, whether or not it can be read yet. Call it at every keystroke. */
  enter(id: number, field: string, input: Input): void {
    this.#drafts.enter(id, field, input);
  }

  dropLeftovers(id: number): void {
    this.#drafts.dropLeftovers(id);
  }

  discard(id: number): void {
    this.#drafts.delete(id);
  }

  /**
   * Moves a draft to the outbox under the same id, and hands it to its agent, in one commit. If the agent refuses it,
   * it is a draft again, with its `refusal`.
   */
  submit(id: number): void {
    const { trouble } = this.node.services.journal;
    if (trouble) throw trouble;
    this.#submissions.send(this.#drafts.takeOut(id));
  }

  /**
   * Sends reports that this device filed for another gateway.
   * @returns how many were not in the outbox already
   */
  adopt(reports: readonly SavedReport[]): number {
    const { node, journal, time } = this.node.services;
    if (journal.trouble) throw journal.trouble;
    // Under a second name, a report that also came as a file would count twice.
    const other = devicesOf(reports).find((device) => device !== node);
    if (other) {
      const advice = 'Give their file to the coordinator, for "midge reports import".';
      throw new MidgeError('denied', `Those reports were filed as ${other}, and this is ${node}. ${advice}`);
    }
    let added = 0;
    for (const report of reports) {
      if (this.#submissions.withReceipt(report.id)) continue;
      this.#submissions.adopt(sheetOfSaved(this.#newSheetId(), report, time.now(), this.#zone()), report);
      added++;
    }
    return added;
  }

  typedTimeOf(report: Message, observedAt: number): TypedTime | undefined {
    return this.#submissions.typedTimeOf(report, observedAt);
  }

  /** Resolves once all that has been done so far is on disk. */
  saved(): Promise<void> {
    return this.node.services.journal.committed();
  }

  outbox(): SubmissionView[] {
    return this.#submissions.list();
  }

  /** @returns the id of a draft that will replace the submission: the one already begun, if there is one */
  correct(submission: number): number {
    const begun = this.#drafts.correctionOf(submission);
    if (begun !== undefined) return begun;
    const sheet = this.#submissions.correctionOf(submission, this.#newSheetId());
    this.#drafts.add(sheet);
    return sheet.id;
  }

  inbox(): InboxItem[] {
    return this.#inbox.newestFirst();
  }

  markRead(id: number): void {
    const item = this.#inbox.get(id);
    if (item && !item.isRead) this.#inbox.put({ ...item, isRead: true });
  }

  /** A sheet keeps its id from draft to submission, so the id must be new to both tables. */
  #newSheetId(): number {
    return Math.max(this.#drafts.nextId, this.#submissions.nextId);
  }

  #setting(): Setting {
    const { services, run } = this.node;
    return { now: services.time.now(), zone: this.#zone(), ...(!services.time.isKnown && { guessedIn: run }) };
  }

  /** Looked up late, since `Intl` costs memory that a device with no screen need not spend. */
  #zone(): string {
    this.zone ??= new Intl.DateTimeFormat().resolvedOptions().timeZone;
    return this.zone;
  }

  #announce(): void {
    if (this.#isNewsPending || this.#listeners.size === 0) return;
    this.#isNewsPending = true;
    this.node.services.clock.soon(() => {
      this.#isNewsPending = false;
      for (const listener of this.#listeners) listener();
    });
  }
}
