import { addressOf, GATEWAY, GATEWAY_OPERATOR, OPERATOR } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { MidgeError, quote } from '../../../runtime/base/errors.ts';
import { newReportId } from '../../../runtime/features/reports/checks.ts';
import type { Report } from '../../../runtime/features/reports/report.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import type { Call } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { isoTime, isPossibleTime } from '../../core/times.ts';
import type { AnswerDelivery } from './history.ts';
import type { Answer } from './records.ts';
import type { Summary } from './report-log.ts';
import type { ReportStore } from './report-store.ts';

/** What an operator does about reports. An answer is sent in the commit that logs it. */
export class ReportActions {
  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly store: ReportStore,
  ) {}

  /**
   * @param seenId the version that the operator read, so that a correction is not acknowledged unseen
   * @returns undefined if the caller has no such report
   */
  acknowledge(number: number, seenId: string | undefined, { caller, record }: Call): Promise<Summary | undefined> {
    return this.store.answer(number, caller, (summary) => {
      record('acknowledge', `report ${number}`);
      if (seenId !== undefined && seenId !== summary.id)
        throw new MidgeError('conflict', `report ${number} has been corrected. Read it again first.`);
      return summary.acknowledgedAt === null ? this.#answer(summary, caller.name, null) : undefined;
    });
  }

  reply(number: number, text: string, { caller, record }: Call): Promise<Summary | undefined> {
    return this.store.answer(number, caller, (summary) => {
      record('reply', `report ${number}: ${text}`);
      return this.#answer(summary, caller.name, text);
    });
  }

  /** @returns the devices that it is queued for */
  notify(text: string, caller: Caller): string[] {
    const devices = [...this.fleet.members].map(({ name }) => name).filter((device) => caller.reaches(device));
    for (const device of devices) this.#sendTo(device, { content: { text } });
    return devices;
  }

  /** Files a report that came in by voice. With an id of the caller's own, a call can safely be repeated. */
  async fileByVoice(
    report: Report,
    { record }: Call,
    id = newReportId(this.node.services.randomBytes),
  ): Promise<Summary> {
    const correctsUnknown = report.corrects !== undefined && !(await this.#filedByVoice(report.corrects));
    record('file report', `${report.severity} ${report.kind}`);
    const now = this.node.services.time.now();
    const { observedAt = now, corrects = '' } = report;
    if (!isPossibleTime(observedAt, now))
      throw new MidgeError('bad-input', `"observedAt" is wrong: it is now ${isoTime(now)}.`);
    if (correctsUnknown)
      throw new MidgeError('not-found', `no report that was filed at the gateway has the id ${quote(corrects)}.`);
    this.store.file({ ...report, id, observedAt, isTimeGuessed: false }, GATEWAY_OPERATOR);
    return (await this.#filedByVoice(id)) as Summary;
  }

  /** An answer's delivery status, or null if the gateway has forgotten it or sent no message. */
  deliveryOf({ messageId }: Answer, device: string): AnswerDelivery | null {
    if (messageId === null) return device === GATEWAY ? null : 'not-sent';
    return this.node.deliveries.statusOf(messageId, GATEWAY_OPERATOR, addressOf(OPERATOR, device)) ?? null;
  }

  async #filedByVoice(id: string): Promise<Summary | undefined> {
    await this.store.caughtUp();
    return this.store.log.summaryWithId(GATEWAY_OPERATOR, id);
  }

  #answer(summary: Summary, by: string, text: string | null): Answer {
    const content = text === null ? { acknowledged: true } : { text };
    const messageId = this.fleet.has(summary.device)
      ? this.#sendTo(summary.device, { inReplyTo: summary.id, content })
      : null;
    return { at: isoTime(this.node.services.time.now()), by, text, messageId };
  }

  #sendTo(device: string, fields: Pick<Message, 'content' | 'inReplyTo'>): string {
    const replyWith = this.node.operator.newId();
    const receivers = [addressOf(OPERATOR, device)];
    this.node.services.post.send(
      pack({ performative: 'inform', sender: GATEWAY_OPERATOR, receivers, replyWith, ...fields }),
    );
    return replyWith;
  }
}
