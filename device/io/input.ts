import { Alarm, type Clock } from '../../runtime/base/clock.ts';
import { quote } from '../../runtime/base/errors.ts';
import { formatDuration, KiB } from '../../runtime/base/units.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import type { PointStatus } from '../../runtime/features/io/drivers.ts';
import type { Port } from '../drivers/kit/driver.ts';
import { plainData, problemOf } from '../drivers/kit/plain-data.ts';
import { converted, formatRange, type InputSettings, isInRange, isNumeric } from '../drivers/kit/point-settings.ts';
import type { Plan } from './config.ts';
import { DriverConnection } from './connection.ts';
import { isSame, type PointEvents, PointState } from './point-state.ts';
import { withinTime } from './time-limit.ts';

const LARGEST_SAMPLE = 4 * KiB;
const ABSOLUTE_ZERO = new Map<string | undefined, number>([
  ['°C', -273.15],
  ['°F', -459.67],
]);

/** Keeps an input's latest good sample, or the reason why there is none. */
export class Input {
  readonly kind = 'input';
  readonly state: PointState;
  readonly #connection: DriverConnection;
  readonly #nextPoll: Alarm;
  readonly #staleness: Alarm;
  readonly #debounce: Alarm;
  /** A new value that has not lasted for long enough to count. */
  #candidate: Value | undefined;
  #poll: Promise<void> | undefined;
  /** The last text received, if it held no value. */
  #unusable: string | undefined;
  #isStale = false;

  constructor(
    readonly plan: Plan<InputSettings>,
    private readonly clock: Clock,
    events: PointEvents,
  ) {
    this.state = new PointState(plan.name, clock, events);
    this.#connection = new DriverConnection(clock, plan, {
      onOpen: (port) => this.#begin(port),
      onSample: (raw) => this.#take(raw),
      onUnusable: (text) => this.#noteUnusable(text),
      onOnline: (wasOffline) => wasOffline && this.#fail('nothing has come from it since it came back online'),
      onFault: (problem) => this.#fail(problem),
    });
    this.#nextPoll = new Alarm(clock, () => this.#begin(this.#connection.port));
    this.#staleness = new Alarm(clock, () => this.#goStale());
    this.#debounce = new Alarm(clock, () => this.state.set(this.#candidate as Value));
  }

  /** Resolves once a polled input has had its first try. */
  async open(): Promise<void> {
    await this.#connection.open();
    await this.#poll;
  }

  close(): Promise<void> {
    for (const alarm of [this.#nextPoll, this.#staleness, this.#debounce]) alarm.clear();
    return this.#connection.close();
  }

  describe(): Partial<PointStatus> {
    const { unit, min, max } = this.plan.settings;
    return { ...this.state.describe(), unit, min, max };
  }

  #begin(port: Port | undefined): void {
    if (port?.read) this.#poll = this.#read(port);
    else if (port && !this.#staleness.isSet && !this.#connection.isOffline) this.#awaitNextSample();
  }

  async #read(port: Port): Promise<void> {
    const { every, timeout } = this.plan.settings;
    const isOpen = (): boolean => this.#connection.port === port;
    const began = this.clock.monotonic();
    let reading: unknown;
    try {
      const raw = await withinTime(this.clock, timeout, (signal) => {
        reading = port.read?.(signal);
        return reading;
      });
      if (isOpen() && !this.#connection.isOffline) this.#take(raw);
    } catch (error) {
      if (isOpen()) this.#fail(problemOf(error));
    }
    // Poll again only once the read has ended, even after its timeout, so that hung reads do not pile up.
    void Promise.allSettled([reading]).then(() => {
      if (isOpen()) this.#nextPoll.set(Math.max(0, began + every - this.clock.monotonic()));
    });
  }

  #take(raw: unknown): void {
    const { state } = this;
    const { debounce } = this.plan.settings;
    let value: Value;
    try {
      value = this.#validate(raw);
    } catch (error) {
      this.#fail(problemOf(error));
      return;
    }
    this.#unusable = undefined;
    this.#isStale = false;
    if (!this.#connection.port?.read) this.#awaitNextSample();
    if (debounce === 0 || !state.hasValue || state.is(value)) {
      this.#debounce.clear();
      state.set(value);
    } else if (!this.#debounce.isSet || !isSame(this.#candidate, value)) {
      this.#candidate = value;
      this.#debounce.set(debounce);
    }
  }

  #validate(raw: unknown): Value {
    const { settings } = this.plan;
    const value = converted(plainData(raw, LARGEST_SAMPLE), settings);
    if (settings.activeLow && typeof value !== 'boolean') throw new Error(`it gave ${quote(value)}, not true or false`);
    if (isNumeric(settings) && !(Number.isFinite(value) && isInRange(value as number, settings)))
      throw new Error(`it gave ${quote(value)}, which is not ${formatRange(settings)}`);
    if (typeof value === 'number' && value < (ABSOLUTE_ZERO.get(settings.unit) ?? -Infinity))
      throw new Error(`it gave ${value} ${settings.unit}, which is below absolute zero`);
    return value;
  }

  #awaitNextSample(): void {
    const { stale } = this.plan.settings;
    if (stale !== undefined && !this.plan.simulation) this.#staleness.set(stale);
  }

  #noteUnusable(text: string): void {
    this.#unusable = text;
    if (this.#isStale) this.#goStale();
    else if (!this.state.hasValue) this.state.initialProblem = this.#silence('yet');
  }

  #goStale(): void {
    this.#fail(this.#silence(`for ${formatDuration(this.plan.settings.stale ?? 0)}`));
    this.#isStale = true;
  }

  #silence(span: string): string {
    if (this.#unusable === undefined) return `nothing has come from it ${span}`;
    return `no value has come from it ${span}, only such as ${quote(this.#unusable)}`;
  }

  #fail(problem: string): void {
    this.#isStale = false;
    this.#debounce.clear();
    this.#staleness.clear();
    this.state.fail(problem);
  }
}
