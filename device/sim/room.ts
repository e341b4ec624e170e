import type { Clock } from '../../runtime/base/clock.ts';
import { type Port, role } from '../drivers/kit/driver.ts';
import { type Config, readConfig } from '../io/config.ts';

const UNHEATED = 14;
const HEATED = 32;
/** Milliseconds for the room to get 63% of the way to where it is heading. */
const TIME_CONSTANT = 300_000;

/** A room with a heater, so that a simulated device has something to control. */
export class Room implements Port {
  #isHeating = false;
  #celsius = 18;
  #since: number;

  constructor(private readonly clock: Clock) {
    this.#since = clock.monotonic();
  }

  read(): number {
    return Math.round(this.#temperature() * 10) / 10;
  }

  write(isOn: unknown): void {
    this.#celsius = this.#temperature();
    this.#since = this.clock.monotonic();
    this.#isHeating = isOn === true;
  }

  #temperature(): number {
    const goal = this.#isHeating ? HEATED : UNHEATED;
    return goal + (this.#celsius - goal) * Math.exp((this.#since - this.clock.monotonic()) / TIME_CONSTANT);
  }
}

/** What a simulated device has if it is given no file: a room's `temperature` and `heater`, and a `relay`. */
export function roomConfig(clock: Clock): Promise<Config> {
  const room = new Room(clock);
  const either = role({ settings: {}, open: () => room, simulate: () => room });
  const fields = {
    inputs: { temperature: { driver: 'room', every: '1s', unit: '°C' } },
    outputs: { heater: { driver: 'room' }, relay: { driver: 'gpio', line: 17 } },
  };
  return readConfig({ fields, folder: '.', simulate: true }, { room: { input: either, output: either } });
}
