import type { Clock } from '../../runtime/base/clock.ts';
import { Emitter } from '../../runtime/base/emitter.ts';
import { MidgeError, quote, suggest } from '../../runtime/base/errors.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import type { Drivers, IoUse, PointStatus, Release } from '../../runtime/features/io/drivers.ts';
import type { Reading } from '../../runtime/features/io/sdk.ts';
import type { Kind } from '../drivers/kit/driver.ts';
import { problemOf } from '../drivers/kit/plain-data.ts';
import type { Override } from '../drivers/kit/simulation.ts';
import { Call } from './call.ts';
import type { Config } from './config.ts';
import { Input } from './input.ts';
import { Output } from './output.ts';
import type { PointEvents } from './point-state.ts';
import { RepeatedAlerts } from './repeated-alerts.ts';
import { withinTime } from './time-limit.ts';

/** How long the start waits for first samples. It allows for two 1-wire conversions. */
const START_UP_TIME = 2000;

/** A notifier that discards everything, for a board with no node. */
export const SILENT = { notice: () => undefined, alert: () => undefined };

type Point = Input | Output | Call;

const byName = <P extends Point>(points: readonly P[]): Map<string, P> =>
  new Map(points.map((point) => [point.plan.name, point]));

/** The inputs, outputs and calls of a device's configuration file. */
export class Board implements Drivers {
  readonly changed = new Emitter<[reading: Reading]>();
  readonly #alerts: RepeatedAlerts;
  readonly #all: ReadonlyMap<string, Point>;
  readonly #byUse: { read: Map<string, Input | Output>; write: Map<string, Output>; call: Map<string, Call> };

  constructor(
    config: Config,
    private readonly clock: Clock,
    notifier: Omit<PointEvents, 'onChange'>,
  ) {
    this.#alerts = new RepeatedAlerts(clock, notifier);
    const events: PointEvents = {
      onChange: (reading) => this.changed.emit(reading),
      notice: (text, level) => notifier.notice(text, level),
      alert: (text, severity) => this.#alerts.raise(text, severity),
    };
    const inputs = config.inputs.map((plan) => new Input(plan, clock, events));
    const outputs = config.outputs.map((plan) => new Output(plan, clock, events));
    const calls = config.calls.map((plan) => new Call(plan, clock));
    this.#byUse = { read: byName([...inputs, ...outputs]), write: byName(outputs), call: byName(calls) };
    this.#all = byName([...inputs, ...outputs, ...calls]);
  }

  /** Every output takes its safe value. Points that are missing or slow are retried in the background. */
  async open(only?: Kind): Promise<void> {
    const points = [...this.#all.values()].filter(({ kind }) => kind === (only ?? kind));
    const opening = Promise.all(points.map((point) => point.open()));
    await withinTime(this.clock, START_UP_TIME, () => opening).catch(() => undefined);
  }

  has(use: IoUse, name: string): boolean {
    return this.#byUse[use].has(name);
  }

  names(use: IoUse): string[] {
    return [...this.#byUse[use].keys()];
  }

  read(name: string): Value {
    return find(this.#byUse.read, name).state.read();
  }

  check(name: string, value: Value): void {
    find(this.#byUse.write, name).check(value);
  }

  write(name: string, value: Value): void {
    find(this.#byUse.write, name).write(value);
  }

  release(name: string, release: Release): void {
    find(this.#byUse.write, name).release(release);
  }

  call(name: string, args: Value | undefined, waited = 0): Promise<Value | undefined> {
    return find(this.#byUse.call, name).run(args, waited);
  }

  describe(): PointStatus[] {
    return [...this.#all].map(([name, point]) => ({
      name,
      kind: point.kind,
      driver: point.plan.settings.driver,
      simulated: point.plan.simulation !== undefined,
      ...point.describe(),
    }));
  }

  simulate(name: string, override: Override): void {
    const point = find(this.#all, name);
    const { simulation } = point.plan;
    if (!simulation) throw new MidgeError('denied', `"${name}" is real. Only what is simulated can be set by hand.`);
    if (point.kind === 'output' && override.value !== undefined)
      throw new MidgeError('denied', `"${name}" is an output, which only its agent writes. Use \`midge send\`.`);
    simulation.set(override);
  }

  /** Puts every output at its safe value for good. @returns what is wrong with each that did not get there */
  async shutDown(reason: string): Promise<string[]> {
    const outputs = [...this.#byUse.write.values()];
    await Promise.all(outputs.map((output) => output.shutDown({ reason, isPlanned: true })));
    this.#alerts.flush();
    return outputs
      .filter(({ state, plan }) => !state.is(plan.settings.safe))
      .map(({ state, plan }) => unsafe(plan.name, state.describe().problem));
  }

  /** @returns what went wrong with any output as it was closed */
  async close(): Promise<string[]> {
    this.#alerts.flush();
    const closing = [...this.#all].map(([name, point]) =>
      point.close().then(
        () => [],
        (error) => (point.kind === 'output' ? [unsafe(name, problemOf(error))] : []),
      ),
    );
    return (await Promise.all(closing)).flat();
  }
}

const unsafe = (name: string, problem: string | undefined): string =>
  `"${name}" could not be set to its safe value: ${problem}.`;

function find<P>(points: ReadonlyMap<string, P>, name: string): P {
  const point = points.get(name);
  if (point) return point;
  throw new MidgeError('not-found', `this device has no ${quote(name)}. ${suggest(name, [...points.keys()])}`);
}
