import * as v from 'valibot';
import { nodeOf } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { checked } from '../../../runtime/base/checking.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import { PositionSchema, SeveritySchema, Words } from '../../../runtime/features/reports/checks.ts';
import { isReport } from '../../../runtime/features/reports/wire-form.ts';
import type { Services } from '../../../runtime/host/services.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import { NumberedMemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable, defineValue } from '../../../runtime/store/table.ts';
import type { Gateway } from '../../core/gateway.ts';
import { isoTime } from '../../core/times.ts';
import { type AcknowledgedAlert, AcknowledgedAlerts } from './acknowledged-alerts.ts';

const AlertSchema = v.strictObject({
  text: Words,
  severity: v.optional(SeveritySchema, 'high'),
  position: v.nullish(PositionSchema, null),
  /** The numbers of the reports that it is about. */
  reports: v.optional(v.pipe(v.array(v.pipe(v.number(), v.safeInteger())), v.maxLength(100)), []),
});

export interface Alert extends Readonly<v.InferOutput<typeof AlertSchema>> {
  readonly number: number;
  /** The agent that raised it, and the device that it is about. */
  readonly source: string;
  readonly device: string;
  readonly raisedAt: string;
}

const ALERTS = defineTable<Alert>('alert');
const LAST_NUMBER = defineValue<number>('alert-count');

/** Past `inAll`, each device still has room for a few, so that a noisy part of the fleet cannot silence the rest. */
const MOST_OPEN = { inAll: 20_000, forADevice: 1000, forADevicePastThat: 5 };

/** A report's ontology is its kind, which may be any word. */
export const isAlert = (message: Message): boolean =>
  message.performative === 'inform' && message.ontology === 'midge-alert' && !isReport(message);

/** The open alerts. Each stays until it is acknowledged. */
export class Alerts {
  readonly updated: Signal;
  readonly acknowledged: AcknowledgedAlerts;
  readonly #open: NumberedMemoryTable<Alert>;
  readonly #countByDevice = new Map<string, number>();
  #lastNumber = 0;

  constructor(
    private readonly services: Services,
    private readonly published: Gateway['published'],
  ) {
    this.updated = new Signal(services.clock);
    this.#open = new NumberedMemoryTable(services.journal, ALERTS);
    this.acknowledged = new AcknowledgedAlerts(services.journal);
  }

  async restore(): Promise<void> {
    this.#lastNumber = (await LAST_NUMBER.get(this.services.journal)) ?? 0;
    for (const [, alert] of await this.#open.restore()) this.#count(alert, 1);
    await this.acknowledged.restore();
  }

  /** Checks `{ text, severity?, position?, reports? }`, and enters it in the journal's current commit. */
  raise(fields: unknown, source: string, device = nodeOf(source)): Alert {
    const content = checked(AlertSchema, fields, 'an alert');
    const count = this.#countByDevice.get(device) ?? 0;
    if (count >= (this.#open.size < MOST_OPEN.inAll ? MOST_OPEN.forADevice : MOST_OPEN.forADevicePastThat))
      throw new MidgeError('quota', `${device} has ${count} alerts that nobody has acknowledged.`);
    return this.#add({ ...content, source, device, raisedAt: isoTime(this.services.time.now()) });
  }

  /** One that has been acknowledged already stays as it is. */
  acknowledge(number: number, caller: Caller): AcknowledgedAlert {
    const alert = this.#open.get(number);
    if (!alert || !caller.reaches(alert.device)) {
      const acknowledged = this.#findAcknowledged(number, caller, 'open');
      if (acknowledged.reopenedAs === null) return acknowledged;
      throw new MidgeError('conflict', `alert ${number} has been reopened as alert ${acknowledged.reopenedAs}.`);
    }
    this.#open.delete(number);
    this.#count(alert, -1);
    this.published.emit('alert.acknowledged', { ...alert, by: caller.name });
    return this.acknowledged.add(alert, caller.name, isoTime(this.services.time.now()));
  }

  /** Undoes an acknowledgement. The alert is raised under a new number, so that all who follow alerts hear of it. */
  reopen(number: number, caller: Caller): AcknowledgedAlert {
    const alert = this.#findAcknowledged(number, caller, 'acknowledged');
    if (alert.reopenedAs !== null) return alert;
    const { acknowledgement, acknowledgedAt, acknowledgedBy, reopenedAs, ...fields } = alert;
    const reopened = { ...alert, reopenedAs: this.#add(fields).number };
    this.acknowledged.save(reopened);
    return reopened;
  }

  /** Oldest first. */
  list(caller: Caller, after = 0): Alert[] {
    return this.#open.values().filter(({ number, device }) => number > after && caller.reaches(device));
  }

  #findAcknowledged(number: number, caller: Caller, sought: 'open' | 'acknowledged'): AcknowledgedAlert {
    const alert = this.acknowledged.find(number);
    if (alert && caller.reaches(alert.device)) return alert;
    const command = sought === 'open' ? 'midge alerts' : 'midge alerts acknowledged';
    throw new MidgeError('not-found', `there is no ${sought} alert ${number}. List them with \`${command}\`.`);
  }

  #add(fields: Omit<Alert, 'number'>): Alert {
    const alert = { ...fields, number: ++this.#lastNumber };
    this.#open.set(alert.number, alert);
    this.#count(alert, 1);
    LAST_NUMBER.put(this.services.journal, alert.number);
    this.published.emit('alert.raised', alert);
    this.updated.notify();
    return alert;
  }

  #count({ device }: Alert, change: number): void {
    this.#countByDevice.set(device, (this.#countByDevice.get(device) ?? 0) + change);
  }
}
