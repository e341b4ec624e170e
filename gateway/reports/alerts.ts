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

const MAX_OPEN_FOR_A_DEVICE = 1000;

export const isAlert = ({ performative, ontology }: Message): boolean =>
  performative === 'inform' && ontology === 'midge-alert';

/** What somebody must look at. An alert stays until it is acknowledged. */
export class Alerts {
  readonly bell: Bell;
  readonly #open = new Map<number, Alert>();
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
    for await (const [, bytes] of journal.scan('alert/')) {
      const alert = decodeStored<Alert>(bytes);
      this.#open.set(alert.number, alert);
    }
  }

  /** Checks `{ text, severity?, position?, reports? }`, and enters it in the journal's current commit. */
  raise(fields: unknown, source: string, device = nodeOf(source)): Alert {
    const { journal, time } = this.services;
    const content = checked(AlertSchema, fields, 'an alert');
    if ([...this.#open.values()].filter((alert) => alert.device === device).length >= MAX_OPEN_FOR_A_DEVICE)
      throw new MidgeError('quota', `${device} has ${MAX_OPEN_FOR_A_DEVICE} alerts that nobody has acknowledged.`);
    const alert = { number: ++this.#lastNumber, ...content, source, device, raisedAt: isoTime(time.now()) };
    this.#open.set(alert.number, alert);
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
    this.services.journal.delete(`alert/${sortable(number)}`);
    this.webhook.publish('alert.acknowledged', { ...alert, by: caller.name });
    return alert;
  }

  /** Oldest first. */
  list(caller: Caller, after = 0): Alert[] {
    return [...this.#open.values()].filter(({ number, device }) => number > after && caller.reaches(device));
  }
}
