import type { Value } from '../../encoding/value.ts';

/** The inputs and outputs that the agent's grants name. */
export interface Io {
  /** An input's latest sample, or an output's present value. Throws if there is none, or if it is stale. */
  read<Sample extends Value = number>(name: string): Sample;
  /** Takes effect when the turn commits. Throws if the value is outside the output's range. */
  write(name: string, value: Value): void;
  /** Has a driver act, once, after the turn commits. Rejects with a `code` on the error. Awaiting it ends the turn. */
  call<Result = Value>(name: string, args?: Value): Promise<Result>;
  /** The names on this node that the agent's grants cover. */
  names(use: 'read' | 'write' | 'call'): string[];
  /** The `unit` that the device's configuration gives an input or an output, if any. */
  unit(name: string): string | undefined;
}

/** A change to what `ctx.io.read` gives: a new value, or the reason why there is none. */
export type Reading<Sample = Value> =
  | { readonly name: string; readonly value: Sample; readonly error?: undefined }
  | { readonly name: string; readonly value?: undefined; readonly error: string };

export interface IoContext {
  readonly io: Io;
}

export interface IoHooks<Ctx> {
  /** Handlers for changes to what the agent may read, by name or by a pattern such as `'door-*'`. */
  inputs?: Record<string, (ctx: Ctx, input: Reading) => unknown>;
}
