import type { Emitter } from '../../base/emitter.ts';
import type { Value } from '../../encoding/value.ts';
import type { Reading } from './sdk.ts';

/** What a grant can allow: `io:read:NAME` and so on. */
export type IoUse = 'read' | 'write' | 'call';

/** Why an output is taken from its agent. */
export interface Release {
  /** A clause such as "thermostat was stopped". */
  readonly reason: string;
  /** Somebody asked for it, so it is no fault. */
  readonly isPlanned: boolean;
}

/** A node's inputs, outputs and calls, by name. `read` and `check` run during a turn, so they change nothing. */
export interface Drivers {
  has(use: IoUse, name: string): boolean;
  names(use: IoUse): readonly string[];
  /** The latest sample, or an output's present value. Throws an `io-error` if there is none. */
  read(name: string): Value;
  /** Throws if the output may not take this value. */
  check(name: string, value: Value): void;
  write(name: string, value: Value): void;
  /** Puts an output at its safe value. */
  release(name: string, release: Release): void;
  /** Always settles: the driver has the time limit, of which `waited` milliseconds have gone. */
  call(name: string, args: Value | undefined, waited?: number): Promise<Value | undefined>;
  /** Each change to what `read` gives. */
  readonly changed: Emitter<[reading: Reading]>;
  describe(): PointStatus[];
}

/** One name of a device's configuration file, as it is now. */
export type PointStatus = {
  readonly name: string;
  readonly kind: 'input' | 'output' | 'call';
  readonly driver: string;
  readonly simulated: boolean;
  /** Missing if there is a `problem`, and for a call. */
  readonly value?: Value;
  readonly problem?: string;
  /** Milliseconds since the sample was taken, or the output changed. */
  readonly age?: number;
  readonly unit?: string;
  readonly min?: number;
  readonly max?: number;
  /** The rest are for outputs. */
  readonly choices?: readonly Value[];
  readonly safe?: Value;
  readonly maxOn?: number;
  /** The agent that may write it. */
  readonly writer?: string;
  /** Why it is held at its safe value although its agent has written another. */
  readonly held?: string;
  /** Why it was taken from its agent and made safe, if no agent has written it since. */
  readonly released?: string;
};
