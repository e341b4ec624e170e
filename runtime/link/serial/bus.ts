import { Alarm } from '../../base/clock.ts';
import { FrameDecoder } from './framing.ts';
import { allowanceOn, FROM_STATION, Station } from './station.ts';
import { millisecondsPerByte, type Wire, type WireProtocol } from './wire.ts';

/* A half-duplex channel that many devices share, such as RS-485 or one radio frequency. The gateway gives turns. */

/** A station that has missed this many turns gets short ones, so that the wait for it is short too. */
const MISSES_BEFORE_DOUBT = 2;
const SHORT_ALLOWANCE = 64;
/** After this many it is asked only once in a while. */
const MISSES_BEFORE_ABSENT = 3;
/** The pause after a round with no traffic. */
const IDLE_PAUSE = 100;
/** For a station to hear its turn and answer, on top of the channel's own delay. */
const REACTION_TIME = 60;
const HANDOVER_BYTES = 24;

export interface BusSettings {
  /** The stations are numbered from 1 to this. */
  readonly stations: number;
  /** The most milliseconds that the channel takes, one way. */
  readonly delay: number;
}

/** The gateway's side. */
export class BusMaster implements WireProtocol {
  readonly #decoder = new FrameDecoder();
  readonly #stations: Station[];
  readonly #misses: number[];
  readonly #next: Alarm;
  /** The stations still to be asked in this round, last first. */
  #round: number[] = [];
  #asked: number | undefined;
  #lastAbsent = -1;
  #wasRoundBusy = true;

  constructor(
    private readonly wire: Wire,
    private readonly settings: BusSettings,
  ) {
    this.#stations = Array.from({ length: settings.stations }, (_, index) => new Station(wire, index + 1));
    this.#misses = this.#stations.map(() => MISSES_BEFORE_DOUBT);
    this.#next = new Alarm(wire.clock, () => this.#giveNextTurn());
    for (const station of this.#stations) wire.events.up(station);
    this.#next.set(0);
  }

  receive(chunk: Uint8Array): void {
    this.#decoder.push(chunk, (payload) => {
      // A two-wire adapter also hears itself, and those frames fall outside the list.
      const index = (payload[0] as number) - FROM_STATION - 1;
      const station = this.#stations[index];
      if (!station) return;
      this.#misses[index] = 0;
      if (station.receive(payload.subarray(1)) === undefined) this.#wasRoundBusy = true;
      else if (index === this.#asked) {
        this.#asked = undefined;
        // Not at once: a two-wire transceiver needs a moment to let go of the line.
        this.#next.set(1);
      }
    });
  }

  close(): void {
    this.#next.clear();
    for (const station of this.#stations) this.wire.events.down(station);
  }

  #giveNextTurn(): void {
    if (this.#asked !== undefined) (this.#misses[this.#asked] as number)++;
    this.#asked = this.#round.pop();
    if (this.#asked === undefined) {
      this.#planRound();
      return;
    }
    const isInDoubt = (this.#misses[this.#asked] as number) >= MISSES_BEFORE_DOUBT;
    const allowance = isInDoubt ? SHORT_ALLOWANCE : allowanceOn(this.wire);
    const { bytes, wasBusy } = (this.#stations[this.#asked] as Station).takeTurn(allowance, allowance);
    this.#wasRoundBusy ||= wasBusy;
    // If the handover is lost, the station may still be using all of its allowance.
    const longestTurn = (bytes + allowance + HANDOVER_BYTES) * millisecondsPerByte(this.wire.baud);
    this.#next.set(longestTurn + 2 * this.settings.delay + REACTION_TIME);
  }

  /** Polls every station that is present and one absent one, so that unused numbers cost little time. */
  #planRound(): void {
    const all = this.#stations.map((_, index) => index);
    const absent = all.filter((index) => this.#isAbsent(index));
    this.#lastAbsent = absent.find((index) => index > this.#lastAbsent) ?? absent[0] ?? -1;
    this.#round = all.filter((index) => !this.#isAbsent(index) || index === this.#lastAbsent).reverse();
    this.#next.set(this.#wasRoundBusy ? 0 : IDLE_PAUSE);
    this.#wasRoundBusy = false;
  }

  #isAbsent(index: number): boolean {
    return (this.#misses[index] as number) >= MISSES_BEFORE_ABSENT;
  }
}

/** A device's side. */
export class BusStation implements WireProtocol {
  readonly #decoder = new FrameDecoder();
  readonly #station: Station;

  constructor(
    private readonly wire: Wire,
    private readonly number: number,
  ) {
    this.#station = new Station(wire, number | FROM_STATION);
    wire.events.up(this.#station);
  }

  receive(chunk: Uint8Array): void {
    let allowance: number | undefined;
    this.#decoder.push(chunk, (payload) => {
      // If anything follows the turn, this device was slow, and the gateway has moved on.
      allowance = payload[0] === this.number ? this.#station.receive(payload.subarray(1)) : undefined;
    });
    if (allowance !== undefined) this.#station.takeTurn(allowance, 0);
  }

  close(): void {
    this.wire.events.down(this.#station);
  }
}
