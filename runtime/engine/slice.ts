import type { Value } from '../encoding/value.ts';
import type { Answer, Syscall, TurnEvent } from '../sdk/abi.ts';
import type { Arguments } from './arguments.ts';
import type { Fault, Thrown } from './faults.ts';
import type { Snapshot } from './image.ts';
import type { Program } from './program.ts';

/**
 * One attempt at a turn. It may be cut short, or made again, so its methods must change nothing
 * but the turn itself.
 */
export interface Turn {
  readonly event: TurnEvent;
  syscall(name: Syscall, args: Arguments): Answer;
  now(): number;
  /** Throws if the turn must fail although its code ran to the end. */
  conclude(hasRunOutOfMemory: boolean, unhandledRejections: readonly Thrown[]): void;
}

/** One agent's share of a batch: as many of its turns as there is time for, up to the first that fails. */
export interface Slice<T extends Turn = Turn> {
  readonly program: Program;
  readonly snapshot: Snapshot;
  /** Milliseconds for each turn. */
  readonly budget: number;
  readonly stateLimit: number;
  /** How far the state of a `restore` may take the heap past its limit, in bytes. The default is none. */
  readonly overdraft?: number;
  readonly staysAwake: boolean;
  /** A new attempt at the turn that follows those given, if there is one. */
  next(done: readonly T[]): T | undefined;
}

export interface SliceResult<T extends Turn = Turn> {
  readonly done: readonly T[];
  /** The turn after those that are done, if it failed. It has left no trace in the heap. */
  readonly failed: { readonly turn: T; readonly fault: Fault } | undefined;
  /** Replaces the slice's snapshot, whose memory may have been used again. */
  readonly snapshot: Snapshot;
  /** As it was after the last turn that is done. */
  readonly state: Value | undefined;
  /** By the meter, and so the same on every machine. */
  readonly milliseconds: number;
  readonly peakBytes: number;
}
