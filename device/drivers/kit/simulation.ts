import type { Value } from '../../../runtime/encoding/value.ts';
import type { Kind, Port, Wire } from './driver.ts';

/** What somebody has set a simulated port to. With neither field, it behaves as it did at first. */
export interface Override {
  readonly value?: Value;
  readonly problem?: string;
}

type Signals = Pick<Wire, 'sample' | 'fault' | 'lost'>;

interface Hints {
  readonly example?: Value;
  readonly min?: number;
  readonly max?: number;
}

/** Stands in for one input, output or call, and can be set or broken by hand. */
export class Simulation {
  #override: Override = {};
  #wire: Signals | undefined;

  /** @param model the driver's own simulated form */
  constructor(
    private readonly kind: Kind,
    private readonly model: Port | undefined,
    private readonly hints: Hints,
  ) {}

  open(wire: Signals): Port {
    this.#wire = wire;
    return {
      read: (signal) => this.#given(() => this.#withinRange(this.model?.read?.(signal) ?? 0)),
      write: (value) => {
        this.#throwIfBroken();
        return this.model?.write?.(value);
      },
      call: (args, signal) => this.#given(() => this.model?.call?.(args, signal)),
    };
  }

  set(override: Override): void {
    const { value, problem } = override;
    this.#override = override;
    if (problem !== undefined && this.kind !== 'call') this.#wire?.[this.kind === 'input' ? 'fault' : 'lost'](problem);
    else if (value !== undefined && this.kind === 'input') this.#wire?.sample(value);
  }

  #given(byDefault: () => unknown): unknown {
    this.#throwIfBroken();
    return this.#override.value ?? this.hints.example ?? byDefault();
  }

  #throwIfBroken(): void {
    if (this.#override.problem !== undefined) throw new Error(this.#override.problem);
  }

  #withinRange(value: unknown): unknown {
    const { min = -Infinity, max = Infinity } = this.hints;
    return typeof value === 'number' ? Math.min(max, Math.max(min, value)) : value;
  }
}

/** A quantity that swings slowly about its middle. */
export const drifting = (middle: number, swing: number) => (): Port => ({
  read: () => Math.round((middle + swing * Math.sin(Date.now() / 60_000)) * 100) / 100,
});
