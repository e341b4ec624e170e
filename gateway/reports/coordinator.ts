import { addressOf, GATEWAY_OPERATOR, OPERATOR } from '../../runtime/acl/address.ts';
import { pack } from '../../runtime/acl/cbor-form.ts';
import type { Message } from '../../runtime/acl/message.ts';
import { MidgeError, quote } from '../../runtime/errors.ts';
import type { Caller } from '../../runtime/node/caller.ts';
import type { DeliveryStatus } from '../../runtime/node/deliveries.ts';
import type { Node } from '../../runtime/node/node.ts';
import { newReportId } from '../../runtime/reports/checks.ts';
import type { Report } from '../../runtime/reports/report.ts';
import type { Fleet } from '../fleet.ts';
import type { ReportBook } from './book.ts';
import type { Card } from './card.ts';
import { type Answer, isoTime, isPossibleTime } from './records.ts';

/** What the person at the gateway does about reports. Each act is part of the journal's current commit. */
export class Coordinator {
  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly book: ReportBook,
  ) {}

  /** @param seenId the version that the coordinator read, so that a correction is not acknowledged unseen */
  acknowledge(card: Card, by: string, seenId = card.id): void {
    if (seenId !== card.id)
      throw new MidgeError('conflict', `report ${card.number} has been corrected. Read it again first.`);
    if (card.acknowledgedAt === null) this.#answer(card, by, null);
  }

  reply(card: Card, by: string, text: string): void {
    this.#answer(card, by, text);
  }

  /** @returns the devices that it is queued for */
  notify(text: string, caller: Caller): string[] {
    const devices = [...this.fleet.members].map(({ name }) => name).filter((device) => caller.reaches(device));
    for (const device of devices) this.#tell(device, { content: { text } });
    return devices;
  }

  /** Files a report that came in by voice. With an id of the caller's own, a call can safely be repeated. */
  takeDown(report: Report, id = newReportId(this.node.services.randomBytes)): Card {
    const now = this.node.services.time.now();
    const { observedAt = now, corrects } = report;
    if (!isPossibleTime(observedAt, now))
      throw new MidgeError('bad-input', `"observedAt" is wrong: it is now ${isoTime(now)}.`);
    if (corrects !== undefined && !this.book.findById(GATEWAY_OPERATOR, corrects))
      throw new MidgeError('not-found', `no report that was filed at the gateway has the id ${quote(corrects)}.`);
    return this.book.file({ ...report, id, observedAt, isTimeGuessed: false }, GATEWAY_OPERATOR);
  }

  /** How far an answer has got, while the gateway remembers. */
  deliveryOf({ messageId }: Answer, device: string): DeliveryStatus | null {
    return this.node.deliveries.statusOf(messageId ?? '', GATEWAY_OPERATOR, addressOf(OPERATOR, device)) ?? null;
  }

  #answer(card: Card, by: string, text: string | null): void {
    const content = text === null ? { acknowledged: true } : { text };
    const messageId = this.fleet.has(card.device) ? this.#tell(card.device, { inReplyTo: card.id, content }) : null;
    this.book.answer(card, { at: isoTime(this.node.services.time.now()), by, text, messageId });
  }

  #tell(device: string, fields: Pick<Message, 'content' | 'inReplyTo'>): string {
    const replyWith = this.node.desk.newId();
    const receivers = [addressOf(OPERATOR, device)];
    this.node.services.post.send(
      pack({ performative: 'inform', sender: GATEWAY_OPERATOR, receivers, replyWith, ...fields }),
    );
    return replyWith;
  }
}
