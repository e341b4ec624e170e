import type { Clock } from '../../runtime/base/clock.ts';
import { MidgeError, within } from '../../runtime/base/errors.ts';
import { oneAtATime } from '../../runtime/base/one-at-a-time.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import type { PointStatus } from '../../runtime/features/io/drivers.ts';
import { checkArguments } from '../drivers/kit/arguments.ts';
import { LARGEST_RESULT, plainData, problemOf } from '../drivers/kit/plain-data.ts';
import type { CallSettings } from '../drivers/kit/point-settings.ts';
import type { Plan } from './config.ts';
import { DriverConnection } from './connection.ts';
import { withinTime } from './time-limit.ts';

const MAX_WAITING = 16;

/** Something that a driver does on demand: one at a time, at most once, and never after its time is up. */
export class Call {
  readonly kind = 'call';
  readonly #connection: DriverConnection;
  #problem: string | undefined;
  readonly #inTurn = oneAtATime();
  readonly #unfinished = new Set<AbortController>();

  constructor(
    readonly plan: Plan<CallSettings>,
    private readonly clock: Clock,
  ) {
    this.#connection = new DriverConnection(clock, plan, {
      onOpen: () => {
        this.#problem = undefined;
      },
      onFault: (problem) => {
        this.#problem = problem;
      },
    });
  }

  open(): Promise<void> {
    return this.#connection.open();
  }

  /** @param waited milliseconds since the agent asked, which a slow or full disk can make many */
  async run(given: Value | undefined, waited: number): Promise<Value | undefined> {
    const { name, settings } = this.plan;
    const rules = settings.args;
    const args = rules ? within(`the arguments of "${name}"`, () => checkArguments(given, rules)) : given;
    if (this.#unfinished.size >= MAX_WAITING)
      throw new MidgeError('quota', `${MAX_WAITING} calls of "${name}" are waiting.`);
    const lastStart = this.clock.monotonic() + settings.timeout - waited;
    let hasBegun = false;
    const controller = new AbortController();
    const { signal } = controller;
    this.#unfinished.add(controller);
    try {
      const result = await withinTime(this.clock, settings.timeout, (timeUp) => {
        timeUp.addEventListener('abort', () => controller.abort());
        return this.#inTurn(() => {
          const { port } = this.#connection;
          if (this.clock.monotonic() > lastStart)
            throw new MidgeError('timeout', 'its time was up before it could begin');
          if (!port || signal.aborted) throw new Error(this.#problem ?? 'it is not open');
          hasBegun = true;
          return port.call?.(args, signal);
        });
      });
      return result === undefined ? result : plainData(result, 2 * LARGEST_RESULT);
    } catch (error) {
      const code = error instanceof MidgeError && error.code === 'timeout' ? 'timeout' : 'io-error';
      const outcome = hasBegun ? 'It may have been done in part.' : 'It did not run.';
      throw new MidgeError(code, `"${name}" failed: ${problemOf(error)}. ${outcome}`);
    } finally {
      this.#unfinished.delete(controller);
    }
  }

  close(): Promise<void> {
    for (const controller of this.#unfinished) controller.abort();
    return this.#connection.close();
  }

  describe(): Partial<PointStatus> {
    return { problem: this.#problem };
  }
}
