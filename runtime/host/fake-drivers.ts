import type { Value } from '../encoding/value.ts';
import { MidgeError } from '../errors.ts';
import type { Drivers } from './services.ts';

/** Inputs and outputs of any name, for trying an agent out: inputs are whatever they were last set to. */
export class FakeDrivers implements Drivers {
  constructor(
    private readonly inputs: Readonly<Record<string, Value | undefined>>,
    readonly write: (name: string, value: Value) => void,
  ) {}

  has(): boolean {
    return true;
  }

  read(name: string): Value {
    const sample = Object.hasOwn(this.inputs, name) ? this.inputs[name] : undefined;
    if (sample === undefined) throw new MidgeError('io-error', `"${name}" has no sample.`);
    return sample;
  }
}
