import { GATEWAY, GATEWAY_OPERATOR, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { bounce } from '../../../runtime/acl/replies.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { filingIn, isReport } from '../../../runtime/features/reports/wire-form.ts';
import { batchIn, isTelemetry } from '../../../runtime/features/telemetry/wire-form.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { Alerts, isAlert } from '../alerts/alerts.ts';
import { Silences } from '../alerts/silences.ts';
import { TelemetryArchive } from '../telemetry/archive.ts';
import { Units } from '../units/units.ts';
import { Webhook } from '../webhook/webhook.ts';
import { Coordinator } from './coordinator.ts';
import { Feed, isAboutFeed } from './feed.ts';
import { isNews, type LogEntry, storedReport } from './records.ts';
import type { Card } from './report-log.ts';
import { ReportStore } from './report-store.ts';
import { checkRetention, eraseBefore, type Retention } from './retention.ts';
import { Sweeper } from './sweeper.ts';

/** Sorts what the field sends to the operators: reports, alerts, telemetry and the status of units each have their own place. */
export class Reports {
  readonly book: ReportStore;
  readonly coordinator: Coordinator;
  readonly alerts: Alerts;
  readonly units: Units;
  readonly webhook: Webhook;
  readonly telemetry: TelemetryArchive;
  readonly silences: Silences;
  readonly #feed: Feed;
  readonly #sweepers: Sweeper[] = [];

  constructor(
    readonly node: Node,
    readonly fleet: Fleet,
    private readonly retention: Retention,
  ) {
    checkRetention(retention);
    this.webhook = new Webhook(node);
    this.book = new ReportStore(node, (entry, card) => this.#publish(entry, card));
    this.coordinator = new Coordinator(node, fleet, this.book);
    this.alerts = new Alerts(node.services, this.webhook);
    this.units = new Units(node.services, (address) => this.#isReachable(address));
    this.telemetry = new TelemetryArchive(node, retention.keepTelemetry);
    this.silences = new Silences(node, this.alerts);
    this.#feed = new Feed(node, this.book);
    node.operator.addHandler((message) => this.#receive(message));
  }

  async restore(): Promise<void> {
    for (const part of [this.webhook, this.book, this.alerts, this.units, this.telemetry, this.#feed])
      await part.restore();
    for (const member of this.fleet.members) this.silences.review(member);
    this.#startSweeping();
  }

  close(): void {
    this.silences.close();
    for (const sweeper of this.#sweepers) sweeper.close();
    this.book.close();
    this.#feed.close();
    this.webhook.close();
  }

  #isReachable(address: string): boolean {
    const [name, home] = [nameOf(address), nodeOf(address)];
    if (home === GATEWAY) return this.node.host.status(name)?.phase !== 'stopped';
    const member = this.fleet.has(home) ? this.fleet.find(home) : undefined;
    return member?.isReachable === true && member.agents.get(name)?.phase !== 'stopped';
  }

  #startSweeping(): void {
    const { node, book, telemetry } = this;
    const { time } = node.services;
    const sweep = (subject: string, retention: number | undefined, erase: (before: number) => AsyncIterable<unknown>) =>
      retention !== undefined && this.#sweepers.push(new Sweeper(node, subject, retention, erase));
    sweep('telemetry', telemetry.retention, (before) => telemetry.eraseBefore(before));
    sweep('reports', this.retention.keepReports, (before) => eraseBefore(book, before, time.now()));
    sweep('messages in the inbox', this.retention.keepInbox, (before) =>
      eraseBefore(node.operator.inbox, before, time.now()),
    );
  }

  /** What is refused is left for the inbox, so that it is not lost. */
  #receive(message: Message): boolean {
    if (this.units.receive(message)) return true;
    const { sender } = message;
    // Operators have the API for this, which checks what their token allows.
    const isFromField = nodeOf(sender) === GATEWAY ? sender !== GATEWAY_OPERATOR : this.fleet.has(nodeOf(sender));
    if (!isFromField) return false;
    try {
      if (isReport(message)) this.book.file(filingIn(message), sender);
      else if (isAlert(message)) this.alerts.raise(message.content, sender);
      else if (isTelemetry(message)) this.telemetry.add(nodeOf(sender), batchIn(message));
      else if (isAboutFeed(message)) this.#feed.receive(message);
      else return false;
      return true;
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      this.node.services.post.send(pack(bounce(message, GATEWAY_OPERATOR, error)));
      return false;
    }
  }

  #publish(entry: LogEntry, card: Card): void {
    if (isNews(entry)) this.webhook.publish(`report.${entry.type}`, storedReport(card, entry.version));
    else if ('answer' in entry) {
      const { by, text } = entry.answer;
      this.webhook.publish(`report.${entry.type}`, { number: card.number, id: card.id, by, text });
    }
  }
}
