import { Alarm, type Clock } from '../../runtime/base/clock.ts';
import { type CableFaults, SimulatedCable } from '../../runtime/link/serial/simulated-cable.ts';
import type { Wire, WireProtocol } from '../../runtime/link/serial/wire.ts';

/** Milliseconds, on average. */
export interface Outages {
  readonly up: number;
  readonly down: number;
}

/** The conditions on one simulated device's line. They last when the stream under it is opened again. */
export class SimulatedLine {
  #isCut = false;
  #cables: SimulatedCable[] = [];
  #earlierBytes = 0;
  readonly #nextOutage: Alarm;

  constructor(
    private readonly clock: Clock,
    private readonly faults: CableFaults,
    private readonly outages?: Outages,
  ) {
    this.#nextOutage = new Alarm(clock, () => {
      this.isCut = !this.isCut;
      this.#planOutage();
    });
    this.#planOutage();
  }

  get isCut(): boolean {
    return this.#isCut;
  }

  set isCut(isCut: boolean) {
    this.#isCut = isCut;
    for (const cable of this.#cables) cable.isCut = isCut;
  }

  /** Both ways, framing included. */
  get bytes(): number {
    return this.#cables.reduce((sum, { bytes }) => sum + bytes, this.#earlierBytes);
  }

  /** Puts a cable, each way, between a protocol and its stream. */
  wrap(protocolOn: (wire: Wire) => WireProtocol): (wire: Wire) => WireProtocol {
    return (wire) => {
      const outward = new SimulatedCable(this.clock, this.faults, wire.write);
      const inward = new SimulatedCable(this.clock, this.faults, (chunk) => protocol.receive(chunk));
      this.#earlierBytes = this.bytes;
      this.#cables = [outward, inward];
      this.isCut = this.#isCut;
      const protocol = protocolOn({ ...wire, baud: this.faults.baud, write: (bytes) => outward.write(bytes) });
      return {
        receive: (chunk) => inward.write(chunk),
        close() {
          for (const part of [protocol, outward, inward]) part.close();
        },
      };
    };
  }

  close(): void {
    this.#nextOutage.clear();
  }

  #planOutage(): void {
    if (this.outages)
      this.#nextOutage.set((this.#isCut ? this.outages.down : this.outages.up) * (0.5 + this.faults.random()));
  }
}
