import type { Clock } from '../../runtime/base/clock.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import type { PointStatus } from '../../runtime/features/io/drivers.ts';
import type { Reading } from '../../runtime/features/io/sdk.ts';
import type { Severity } from '../../runtime/sdk/types.ts';

/** What an input, an output or a call tells the rest of the device. */
export interface PointEvents {
  onChange(reading: Reading<Value>): void;
  notice(text: string, level: 'info' | 'warn'): void;
  alert(text: string, severity: Severity): void;
}

/** What is known of an input or an output: a value, or why there is none. */
export class PointState {
  #value: Value | undefined;
  #since = 0;
  #problem: string | undefined;
  /** Reported until there is a value or a problem. */
  initialProblem = 'nothing has come from it yet';

  constructor(
    private readonly name: string,
    private readonly clock: Clock,
    private readonly events: PointEvents,
  ) {}

  get hasValue(): boolean {
    return this.#value !== undefined;
  }

  is(value: Value): boolean {
    return isSame(this.#value, value);
  }

  read(): Value {
    if (this.#value === undefined) throw new MidgeError('io-error', this.#errorText);
    return this.#value;
  }

  set(value: Value): void {
    const { name, events } = this;
    const hasChanged = !this.is(value);
    if (this.#problem !== undefined) events.notice(`"${name}" works again.`, 'info');
    this.#value = value;
    this.#since = this.clock.monotonic();
    this.#problem = undefined;
    if (hasChanged) events.onChange({ name, value });
  }

  fail(problem: string): void {
    const isFirstFailure = this.#problem === undefined;
    this.#value = undefined;
    this.#problem = problem;
    if (!isFirstFailure) return;
    this.events.notice(this.#errorText, 'warn');
    this.events.onChange({ name: this.name, error: this.#errorText });
  }

  describe(): Pick<PointStatus, 'value' | 'age' | 'problem'> {
    if (this.#value === undefined) return { problem: this.#problem ?? this.initialProblem };
    return { value: this.#value, age: Math.round(this.clock.monotonic() - this.#since) };
  }

  get #errorText(): string {
    return `"${this.name}" has no value: ${this.#problem ?? this.initialProblem}.`;
  }
}

export const isSame = (a: Value | undefined, b: Value | undefined): boolean =>
  a === b || (typeof a === 'object' && JSON.stringify(a) === JSON.stringify(b));
