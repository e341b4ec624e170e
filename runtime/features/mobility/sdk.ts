import type { Value } from '../../encoding/value.ts';

export interface MoveOptions {
  /** How many milliseconds the destination has to get ready. The default is 60,000. */
  timeout?: number;
}

/** Each of these takes effect when its turn commits. */
export interface Travel {
  /** The name of the node where the agent is now. `ctx.self` names its home, and never changes. */
  here(): string;
  /** Needs the `move` grant. No more turns run here; next comes `arrive` there, or `moveFailed` here. */
  moveTo(node: string, options?: MoveOptions): void;
  /** Needs the `spawn` grant. Makes an agent with this one's code, state and timers, and returns its address. */
  clone(node?: string, options?: MoveOptions): string;
  /** Needs the `spawn` grant. Makes a new agent with this one's code, and returns its address. */
  spawn(node?: string, options?: MoveOptions & { state?: Record<string, Value> }): string;
  /** Ends the agent for good, after its `stop` and `dispose` hooks. */
  dispose(): void;
  /** Asks the gateway which other nodes are online, or which of those with labels such as `'site=north'`. */
  neighbours(labels?: string): Promise<string[]>;
}

export interface Arrival {
  readonly from: string;
  /** With `recall` and `expiry` it has been brought home. With the last three it is new. */
  readonly reason: 'move' | 'recall' | 'expiry' | 'clone' | 'spawn' | 'post';
}

export interface MoveFailure {
  readonly to: string;
  readonly code: string;
  readonly message: string;
  /** The address of the copy that was not made, if it was a `clone` or a `spawn` that failed. */
  readonly copy?: string;
}

export interface MobilityHooks<Ctx> {
  /** Runs once on the node that it has moved to, or been made on, after `start` and ahead of its mail. */
  arrive?: (ctx: Ctx, input: Arrival) => unknown;
  /** Runs where it was, if it could not move or a copy of it could not be made. */
  moveFailed?: (ctx: Ctx, input: MoveFailure) => unknown;
}
