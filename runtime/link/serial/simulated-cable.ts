import { Alarm, type Clock } from '../../base/clock.ts';
import { Queue } from '../../base/queue.ts';
import { millisecondsPerByte } from './wire.ts';

export interface CableFaults {
  readonly baud: number;
  /** Milliseconds, one way. */
  readonly delay: number;
  /** The chance that any one bit is flipped. */
  readonly bitErrorRate: number;
  /** Gives numbers from 0 up to 1. */
  readonly random: () => number;
}

/** One direction of a serial line that is slow, far and noisy, and can be cut. */
export class SimulatedCable {
  isCut = false;
  /** All that has been written, whether or not it arrived. */
  bytes = 0;
  #busyUntil = Number.NEGATIVE_INFINITY;
  readonly #underWay = new Queue<{ readonly arrivesAt: number; readonly chunk: Uint8Array }>();
  readonly #arrival: Alarm;

  constructor(
    private readonly clock: Clock,
    private readonly faults: CableFaults,
    private readonly deliver: (chunk: Uint8Array) => void,
  ) {
    this.#arrival = new Alarm(clock, () => this.#arrive());
  }

  write(chunk: Uint8Array): void {
    this.bytes += chunk.length;
    // Frame by frame, since each can be acted on as soon as its own last byte is in.
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(0, start + 1) + 1 || chunk.length;
      this.#busyUntil =
        Math.max(this.clock.monotonic(), this.#busyUntil) + (end - start) * millisecondsPerByte(this.faults.baud);
      const arrivesAt = this.#busyUntil + this.faults.delay;
      if (!this.isCut) this.#underWay.push({ arrivesAt, chunk: withNoise(chunk.subarray(start, end), this.faults) });
      start = end;
    }
    if (!this.#arrival.isSet) this.#planArrival();
  }

  close(): void {
    this.#arrival.clear();
  }

  #planArrival(): void {
    const next = this.#underWay.at(0);
    if (next) this.#arrival.set(next.arrivesAt - this.clock.monotonic());
  }

  #arrive(): void {
    const dueBy = Math.max(this.clock.monotonic(), this.#underWay.at(0)?.arrivesAt ?? 0);
    for (let next = this.#underWay.at(0); next && next.arrivesAt <= dueBy; next = this.#underWay.at(0)) {
      this.#underWay.shift();
      if (!this.isCut) this.deliver(next.chunk);
    }
    this.#planArrival();
  }
}

export function withNoise(
  chunk: Uint8Array,
  { bitErrorRate, random }: Pick<CableFaults, 'bitErrorRate' | 'random'>,
): Uint8Array {
  const noisy = Uint8Array.from(chunk);
  if (bitErrorRate === 0) return noisy;
  // The gaps between errors are geometric, so there is no need to roll for every bit.
  const gap = (): number => Math.floor(Math.log(1 - random()) / Math.log1p(-bitErrorRate));
  for (let bit = gap(); bit < noisy.length * 8; bit += 1 + gap()) (noisy[bit >> 3] as number) ^= 1 << (bit & 7);
  return noisy;
}
