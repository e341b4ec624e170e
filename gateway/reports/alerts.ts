import * as v from 'valibot';
import { nodeOf } from '../../runtime/acl/address.ts';
import type { Message } from '../../runtime/acl/message.ts';
import { checked } from '../../runtime/checking.ts';
import { decodeStored, encodeCbor } from '../../runtime/encoding/cbor.ts';
import { MidgeError } from '../../runtime/errors.ts';
import type { Services } from '../../runtime/host/services.ts';
import { Bell } from '../../runtime/node/bell.ts';
import type { Caller } from '../../runtime/node/caller.ts';
import { PositionSchema, SeveritySchema, Words } from '../../runtime/reports/checks.ts';
import { sortable } from '../../runtime/store/store.ts';
import { isoTime } from './records.ts';
import type { Webhook } from './webhook.ts';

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

/** Past `inAll`, each device still has room for a few, so that a noisy part of the fleet cannot silence the rest. */
const MOST_OPEN = { inAll: 20_000, forADevice: 1000, forADeviceThen: 5 };

export const isAlert = ({ performative, ontology }: Message): boolean =>
  performative === 'inform' && ontology === 'midge-alert';

/** What somebody must look at. An alert stays until it is acknowledged. */
export class Alerts {
  readonly bell: Bell;
  readonly #open = new Map<number, Alert>();
  readonly #countByDevice = new Map<string, number>();
  #lastNumber = 0;

  constructor(
    private readonly services: Services,
    private readonly webhook: Webhook,
  ) {
    this.bell = new Bell(services.clock);
  }

  async restore(): Promise<void> {
    const { journal } = this.services;
    const count = await journal.get('alert-count');
    this.#lastNumber = count ? decodeStored<number>(count) : 0;
    for await (const [, bytes] of journal.scan('alert/')) this.#index(decodeStored<Alert>(bytes));
  }

  /** Checks `{ text, severity?, position?, reports? }`, and enters it in the journal's current commit. */
  raise(fields: unknown, source: string, device = nodeOf(source)): Alert {
    const { journal, time } = this.services;
    const content = checked(AlertSchema, fields, 'an alert');
    const count = this.#countByDevice.get(device) ?? 0;
    if (count >= (this.#open.size < MOST_OPEN.inAll ? MOST_OPEN.forADevice : MOST_OPEN.forADeviceThen))
      throw new MidgeError('quota', `${device} has ${count} alerts that nobody has acknowledged.`);
    const alert = { number: ++this.#lastNumber, ...content, source, device, raisedAt: isoTime(time.now()) };
    this.#index(alert);
    journal.put(`alert/${sortable(alert.number)}`, encodeCbor(alert));
    journal.put('alert-count', encodeCbor(alert.number));
    this.webhook.publish('alert.raised', alert);
    this.bell.ring();
    return alert;
  }

  acknowledge(number: number, caller: Caller): Alert {
    const alert = this.#open.get(number);
    if (!alert || !caller.reaches(alert.device))
      throw new MidgeError('not-found', `there is no open alert ${number}. Somebody may have acknowledged it.`);
    this.#open.delete(number);
    this.#count(alert, -1);
    this.services.journal.delete(`alert/${sortable(number)}`);
    this.webhook.publish('alert.acknowledged', { ...alert, by: caller.name });
    return alert;
  }

  /** Oldest first. */
  list(caller: Caller, after = 0): Alert[] {
    return [...this.#open.values()].filter(({ number, device }) => number > after && caller.reaches(device));
  }

  #index(alert: Alert): void {
    this.#open.set(alert.number, alert);
    this.#count(alert, 1);
  }

  #count({ device }: Alert, change: number): void {
    this.#countByDevice.set(device, (this.#countByDevice.get(device) ?? 0) + change);
  }
}
