import { Emitter } from '../../base/emitter.ts';
import { MidgeError, quote } from '../../base/errors.ts';
import type { Value } from '../../encoding/value.ts';
import type { Drivers, IoUse, PointStatus } from './drivers.ts';
import type { Reading } from './sdk.ts';

export type FakeCalls = Readonly<Record<string, (args: Value | undefined) => Value | undefined | Promise<Value>>>;

/**
 * Inputs and outputs of any name, for trying an agent out. An input is whatever it was last set to, an output takes
 * any value, and nothing has a safe value.
 */
export class FakeDrivers implements Drivers {
  readonly changed = new Emitter<[reading: Reading]>();
  /** Assigning to one of these is an input event. */
  readonly inputs: Record<string, Value | undefined>;
  readonly outputs: Record<string, Value>;

  constructor(
    inputs: Record<string, Value | undefined>,
    private readonly onWrite?: (name: string, value: Value) => void,
    private readonly calls: FakeCalls = {},
    outputs: Readonly<Record<string, Value>> = {},
  ) {
    this.outputs = { ...outputs };
    this.inputs = new Proxy(inputs, {
      set: (samples, name: string, value) => {
        this.#change(samples, name, value);
        return true;
      },
    });
  }

  has(): boolean {
    return true;
  }

  names(use: IoUse): string[] {
    return Object.keys({ read: { ...this.inputs, ...this.outputs }, write: this.outputs, call: this.calls }[use]);
  }

  read(name: string): Value {
    const sample = [this.inputs, this.outputs].find((values) => Object.hasOwn(values, name))?.[name];
    if (sample === undefined) throw new MidgeError('io-error', noSample(name));
    return sample;
  }

  check(): void {}

  write(name: string, value: Value): void {
    this.onWrite?.(name, value);
    this.#change(this.outputs, name, value);
  }

  release(): void {}

  async call(name: string, args: Value | undefined): Promise<Value | undefined> {
    if (Object.hasOwn(this.calls, name)) return this.calls[name]?.(args);
    throw new MidgeError('io-error', `nothing stands in for the call ${quote(name)}.`);
  }

  describe(): PointStatus[] {
    return [];
  }

  #change(values: Record<string, Value | undefined>, name: string, value: Value | undefined): void {
    const isSame = Object.hasOwn(values, name) && values[name] === value;
    values[name] = value;
    if (!isSame) this.changed.emit(value === undefined ? { name, error: noSample(name) } : { name, value });
  }
}

const noSample = (name: string): string => `"${name}" has no sample.`;
