import { Alarm, type Clock } from '../../runtime/base/clock.ts';
import { MidgeError, quote } from '../../runtime/base/errors.ts';
import { formatDuration } from '../../runtime/base/units.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import type { PointStatus, Release } from '../../runtime/features/io/drivers.ts';
import { problemOf } from '../drivers/kit/plain-data.ts';
import { converted, misfitOf, type OutputSettings } from '../drivers/kit/point-settings.ts';
import type { Plan } from './config.ts';
import { type ConnectionEvents, DriverConnection } from './connection.ts';
import { Outage } from './outage.ts';
import { type PointEvents, PointState } from './point-state.ts';
import { withinTime } from './time-limit.ts';

/** A flapping port must stay open this long before it is switched on, or each reconnect would switch its load. */
const TRIAL_TIME = 10_000;

/** Brings an output to the value that is wanted of it, within the limits of the device's own file. */
export class Output {
  readonly kind = 'output';
  readonly state: PointState;
  readonly #connection: DriverConnection;
  readonly #onTime: Alarm;
  readonly #rest: Alarm;
  readonly #trial: Alarm;
  readonly #outage: Outage;
  #wanted: Value;
  #isWriteDue = false;
  #writing: Promise<void> | undefined;
  /** Why writes are being ignored. */
  #held: string | undefined;
  /** Why it last went safe, until it is written again. */
  #released: string | undefined;
  #isShutDown = false;

  constructor(
    readonly plan: Plan<OutputSettings>,
    private readonly clock: Clock,
    private readonly events: PointEvents,
  ) {
    const { name, settings } = plan;
    this.#wanted = settings.safe;
    this.state = new PointState(name, clock, events);
    const listeners: ConnectionEvents = {
      onOpen: () => this.#begin(),
      onOnline: () => this.#want(this.#wanted),
      onFault: (problem) => this.#fail(problem),
    };
    this.#connection = new DriverConnection(clock, plan, listeners, converted(settings.safe, settings));
    this.#onTime = new Alarm(clock, () => this.#cutOff());
    this.#rest = new Alarm(clock, () => {
      this.#held = undefined;
    });
    this.#trial = new Alarm(clock, () => this.#want(this.#wanted));
    this.#outage = new Outage(clock, (problem) =>
      events.alert(`${name} cannot be set, and may be in any state: ${problem}.`, 'critical'),
    );
  }

  /** Resolves once the safe value has been written, or could not be. */
  async open(): Promise<void> {
    await this.#connection.open();
    await this.#writing;
  }

  check(value: Value): void {
    const misfit = misfitOf(value, this.plan.settings);
    if (misfit) throw new MidgeError('denied', `"${this.plan.name}" takes ${misfit}, not ${quote(value)}.`);
  }

  write(value: Value): void {
    if (value === this.plan.settings.safe) this.#endHold();
    if (this.#held !== undefined || this.#isShutDown) return;
    this.#released = undefined;
    this.#want(value);
  }

  release(release: Release): void {
    this.#endHold();
    this.#force(release);
  }

  /** Takes its safe value for good. */
  shutDown(release: Release): Promise<void> {
    this.#isShutDown = true;
    this.#force(release);
    // Write it even if it should be there already, since somebody may have switched it by hand.
    this.#want(this.plan.settings.safe);
    return this.open();
  }

  close(): Promise<void> {
    for (const alarm of [this.#onTime, this.#rest, this.#trial, this.#outage]) alarm.clear();
    return this.#connection.close();
  }

  describe(): Partial<PointStatus> {
    const { unit, min, max, choices, safe, maxOn } = this.plan.settings;
    const limits = { unit, min, max, choices, safe, maxOn };
    return { ...this.state.describe(), ...limits, held: this.#held, released: this.#released };
  }

  #begin(): void {
    if (this.#outage.isFlapping) this.#trial.set(TRIAL_TIME);
    this.#want(this.#wanted);
  }

  /** Waits for the rest of this commit's writes, so that a value which lasts no time at all is never seen. */
  #want(value: Value): void {
    this.#wanted = value;
    this.#isWriteDue = true;
    this.#timeIfOn();
    this.#writing ??= Promise.resolve().then(() => this.#catchUp());
  }

  async #catchUp(): Promise<void> {
    const { settings } = this.plan;
    for (let { port } = this.#connection; port && this.#isWriteDue; port = this.#connection.port) {
      const [value, target] = [this.#wanted, port];
      const { isOffline } = this.#connection;
      this.#isWriteDue = false;
      // An output that is reported offline may still be listening, so the safe value is always sent.
      if ((isOffline || this.#trial.isSet) && value !== settings.safe) continue;
      try {
        await withinTime(this.clock, settings.timeout, () => target.write?.(converted(value, settings)));
        if (this.#connection.port === target && !isOffline && !this.#connection.isOffline) this.#confirm(value);
      } catch (error) {
        if (this.#connection.port === target) this.#connection.lose(problemOf(error));
      }
    }
    this.#writing = undefined;
  }

  /** The on-time is reset only by a confirmed write of the safe value. */
  #confirm(value: Value): void {
    if (value === this.plan.settings.safe) this.#onTime.clear();
    this.#timeIfOn();
    this.#outage.worked();
    if (!this.state.is(value)) this.state.set(value);
  }

  #fail(problem: string): void {
    this.#trial.clear();
    this.state.fail(problem);
    this.#outage.failed(problem);
  }

  #timeIfOn(): void {
    const { safe, maxOn } = this.plan.settings;
    if (maxOn !== undefined && this.#wanted !== safe && !this.#onTime.isSet) this.#onTime.set(maxOn);
  }

  #cutOff(): void {
    const { safe, maxOn = 0, rest } = this.plan.settings;
    if (this.#wanted === safe) return;
    this.#held = `it was on for its longest time, ${formatDuration(maxOn)}`;
    if (rest !== undefined) this.#rest.set(rest);
    this.#force({ reason: this.#held, isPlanned: false });
  }

  #endHold(): void {
    if (!this.#rest.isSet) this.#held = undefined;
  }

  #force({ reason, isPlanned }: Release): void {
    const { name, settings } = this.plan;
    this.#released = reason;
    if (this.#wanted === settings.safe) return;
    this.#want(settings.safe);
    const text = `${name} was forced to its safe value, ${quote(settings.safe)}: ${reason}.`;
    this.events.alert(text, isPlanned ? 'medium' : 'high');
  }
}
