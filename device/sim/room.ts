import type { Clock } from '../../runtime/clock.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import type { Drivers } from '../../runtime/host/services.ts';

const UNHEATED = 14;
const HEATED = 32;
/** Milliseconds for the room to get 63% of the way to where it is heading. */
const TIME_CONSTANT = 300_000;

/** A room with a `temperature` input in °C and a `heater` output, so that a simulated device has something to control. */
export class Room implements Drivers {
  #isHeating = false;
  #celsius = 18;
  #since: number;

  constructor(private readonly clock: Clock) {
    this.#since = clock.monotonic();
  }

  has(direction: 'read' | 'write', name: string): boolean {
    return name === (direction === 'read' ? 'temperature' : 'heater');
  }

  read(): Value {
    return Math.round(this.#temperature() * 10) / 10;
  }

  write(_name: string, value: Value): void {
    this.#celsius = this.#temperature();
    this.#since = this.clock.monotonic();
    this.#isHeating = Boolean(value);
  }

  #temperature(): number {
    const goal = this.#isHeating ? HEATED : UNHEATED;
    return goal + (this.#celsius - goal) * Math.exp((this.#since - this.clock.monotonic()) / TIME_CONSTANT);
  }
}
