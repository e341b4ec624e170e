import { messageFromItem } from '../acl/cbor-form.ts';
import { Backoff } from '../base/backoff.ts';
import { Alarm, type Cancel, type Clock } from '../base/clock.ts';
import { MidgeError } from '../base/errors.ts';
import { type Cbor, encodeCbor } from '../encoding/cbor.ts';
import type { Conduit } from './channel.ts';
import { KnownNames, NameTable } from './names.ts';
import { LANES, type Numbering } from './outbox.ts';
import { Packer } from './packer.ts';
import { DATA_OVERHEAD, type PacketCipher } from './packet.ts';
import { cargoIn, countIn, laneIn, RecordType, recordsIn, type TroubleTexts, troublesIn } from './records.ts';
import { RoundTrip } from './round-trip.ts';
import type { Path } from './transport.ts';
import { RETRY_WHEN_HELD_UP, Unpacker } from './unpacker.ts';

/** An acknowledgement waits this long for a message that it can share a packet with. */
const ACK_DELAY = 20;
/** A peer is gone if it leaves a packet unanswered for this long, on top of its path's slack. */
export const PATIENCE = 15_000;

/** Ping ids wrap around, so that each takes one byte. */
const PING_IDS = 24;
/** A ping up to this far behind the latest came out of order, so its troubles are stale. Further back, ids have wrapped. */
const MOST_OVERTAKEN = 4;

export interface SessionEvents {
  /** The time to answer a ping with. */
  now(): number;
  /** This node's troubles, which go with each ping. */
  troubles?(): TroubleTexts;
  /** The peer's time when it answered a ping. */
  onPong?(time: number, roundTrip: number): void;
  /** The peer has fallen silent, or has said that it is leaving. */
  onGone(): void;
}

/** One encrypted conversation over one path: it sends what the channel holds, and sends again what is lost. */
export class Session {
  /** By the monotonic clock. */
  lastHeardAt: number;
  readonly #names: NameTable;
  readonly #knownNames: KnownNames;
  readonly #packer: Packer;
  readonly #unpacker: Unpacker;
  readonly #roundTrip = new RoundTrip(1000, 200, 8);
  readonly #resend: Alarm;
  readonly #acknowledge: Alarm;
  readonly #retry: Alarm;
  readonly #unsubscribe: Cancel;
  /** Acknowledgements, pings and the like for the next packet. A newer record replaces one with the same key. */
  readonly #control = new Map<number, unknown[]>();
  #isControlUrgent = false;
  #isPumpScheduled = false;
  #isClosed = false;
  /** When the first packet was sent since the peer was last heard. */
  #unansweredSince: number | undefined;
  /** When the packet being timed was sent. One that is sent again is not timed, since its answer could be to either. */
  #timedSince: number | undefined;
  #ping: { readonly id: number; readonly sentAt: number } | undefined;
  #pings = 0;
  #peersLastPing: number | undefined;
  /** Held messages are tried less often while their receiver makes no room. */
  readonly #retryAfter = new Backoff(RETRY_WHEN_HELD_UP, 200, 1.25);

  constructor(
    private readonly channel: Conduit,
    readonly path: Path,
    private readonly cipher: PacketCipher,
    peerNumbering: Numbering,
    private readonly clock: Clock,
    private readonly events: SessionEvents,
  ) {
    this.lastHeardAt = clock.monotonic();
    this.#names = new NameTable(channel.device);
    this.#knownNames = new KnownNames(channel.device);
    this.#packer = new Packer(channel.outbox, this.#names);
    this.#unpacker = new Unpacker(channel, peerNumbering, (item) => messageFromItem(item, this.#knownNames.lookUp));
    this.#resend = new Alarm(clock, () => this.#onTimeout());
    this.#acknowledge = new Alarm(clock, () => this.#sendControl());
    this.#retry = new Alarm(clock, () => this.#takeHeld());
    this.#unsubscribe = channel.outbox.ready.on(this.wake);
    // The peer may have missed the last acknowledgements of the session before.
    for (const lane of LANES) {
      const [next, offset] = this.#unpacker.position(lane);
      if (offset > 0 || next > (peerNumbering[lane]?.[0] as number)) this.#acknowledgeAfterCommit(lane);
    }
    this.wake();
  }

  /** @returns whether the packet belongs to this session */
  receive(packet: Uint8Array): boolean {
    const plaintext = this.cipher.open(packet);
    if (plaintext === 'forged') return false;
    if (plaintext === 'replayed') this.channel.counts.dropped++;
    else this.read(plaintext);
    return true;
  }

  /** Acts on a packet that has been opened. */
  read(plaintext: Uint8Array): void {
    const { counts, events } = this.channel;
    counts.packets++;
    counts.receivedBytes += plaintext.length + DATA_OVERHEAD;
    this.lastHeardAt = this.clock.monotonic();
    this.#unansweredSince = undefined;
    try {
      for (const record of recordsIn(plaintext)) this.#readRecord(record);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      counts.dropped++;
      events.notice(`dropped a packet from ${this.channel.peer}: ${error.message}`);
    }
  }

  /** Asks the peer for its time, which also shows that it is there. */
  ping(): void {
    this.#ping = { id: this.#pings++ % PING_IDS, sentAt: this.clock.monotonic() };
    const troubles = this.events.troubles?.() ?? {};
    const extra = Object.keys(troubles).length > 0 ? [troubles] : [];
    this.#control.set(RecordType.ping, [RecordType.ping, this.#ping.id, ...extra]);
    this.#sendControl();
  }

  /** Sends in a microtask, so that whatever the current task still adds shares the packet. */
  readonly wake = (): void => {
    if (this.#isPumpScheduled) return;
    this.#isPumpScheduled = true;
    queueMicrotask(() => {
      this.#isPumpScheduled = false;
      while (!this.#isClosed && this.path.isReady && (this.#isControlUrgent || this.#packer.hasMore))
        this.#sendPacket();
    });
  };

  /** Tells the peer not to wait for this end. If the packet is lost, the peer times out. */
  sayGoodbye(): void {
    this.#transmit([...this.#control.values(), [RecordType.bye]]);
  }

  close(): void {
    this.#isClosed = true;
    this.#unsubscribe();
    for (const alarm of [this.#resend, this.#acknowledge, this.#retry]) alarm.clear();
  }

  #readRecord(record: readonly Cbor[]): void {
    const cargo = cargoIn(record);
    const [type, first, second, third] = record;
    if (cargo) {
      const { journal, events } = this.channel;
      // With no room for messages, answer with a record that only shows this end is alive. The peer resends them.
      if (journal.trouble || !events.hasRoom()) this.#queueControl(RecordType.namesAck, [RecordType.namesAck, 0]);
      else {
        this.#unpacker.take(cargo);
        this.#acknowledgeAfterCommit(cargo.lane);
        this.#planRetry();
      }
    } else if (type === RecordType.ack) this.#onAck(laneIn(first), countIn(second), countIn(third ?? 0));
    else if (type === RecordType.names) {
      this.#knownNames.define(countIn(first), record.slice(2));
      this.#queueControl(RecordType.namesAck, [RecordType.namesAck, this.#knownNames.count]);
    } else if (type === RecordType.namesAck) this.#names.confirm(countIn(first));
    else if (type === RecordType.ping) this.#onPing(countIn(first), troublesIn(second));
    else if (type === RecordType.pong && first === this.#ping?.id) this.#onPong(countIn(second));
    else if (type === RecordType.bye && !this.#isClosed) this.events.onGone();
  }

  #planRetry(): void {
    if (this.#unpacker.isHeldUp && !this.#retry.isSet) this.#retry.set(this.#retryAfter.delay);
  }

  #takeHeld(): void {
    if (this.channel.journal.trouble) return;
    const before = LANES.map((lane) => this.#unpacker.position(lane)[0]);
    this.#unpacker.retry();
    const moved = LANES.filter((lane) => this.#unpacker.position(lane)[0] !== before[lane]);
    for (const lane of moved) this.#acknowledgeAfterCommit(lane);
    if (moved.length > 0) this.#retryAfter.reset();
    else this.#retryAfter.next();
    this.#planRetry();
  }

  /** The peer deletes what is acknowledged, so a message must be on this end's disk first. */
  #acknowledgeAfterCommit(lane: number): void {
    const [next, offset] = this.#unpacker.position(lane);
    const record = offset > 0 ? [RecordType.ack, lane, next, offset] : [RecordType.ack, lane, next];
    this.channel.journal.afterCommit(() => this.#queueControl(lane, record));
  }

  #queueControl(key: number, record: unknown[]): void {
    this.#control.set(key, record);
    if (!this.#isClosed && !this.#acknowledge.isSet) this.#acknowledge.set(ACK_DELAY);
  }

  #sendControl(): void {
    this.#isControlUrgent = true;
    this.wake();
  }

  #onAck(lane: number, number: number, offset: number): void {
    if (!this.#packer.acknowledge(lane, { number, offset })) return;
    if (this.#timedSince !== undefined) this.#roundTrip.sample(this.lastHeardAt - this.#timedSince);
    this.#timedSince = undefined;
    this.#roundTrip.backoff.reset();
    this.#restartTimeout();
    this.wake();
  }

  #onPing(id: number, troubles: TroubleTexts): void {
    this.#control.set(RecordType.pong, [RecordType.pong, id, this.events.now()]);
    this.#sendControl();
    const behind = ((this.#peersLastPing ?? id) - id + PING_IDS) % PING_IDS;
    if (behind > 0 && behind <= MOST_OVERTAKEN) return;
    this.#peersLastPing = id;
    this.channel.events.onTroubles?.(troubles);
  }

  #onPong(time: number): void {
    const roundTrip = this.lastHeardAt - (this.#ping?.sentAt as number);
    this.#ping = undefined;
    this.#roundTrip.sample(roundTrip);
    if (!this.#packer.hasInFlight) this.#resend.clear();
    this.events.onPong?.(time, roundTrip);
  }

  #sendPacket(): void {
    const wasQuiet = !this.#packer.hasInFlight && !this.#resend.isSet;
    const records = [...this.#control.values()];
    this.#control.clear();
    this.#isControlUrgent = false;
    this.#acknowledge.clear();
    this.#packer.fill(records, this.path.packetSize - DATA_OVERHEAD);
    const definitions = this.#names.takeDefinitions();
    if (definitions) records.unshift([RecordType.names, ...definitions]);
    this.#transmit(records);
    if (!this.#isAwaitingAnswer) return;
    this.#unansweredSince ??= this.clock.monotonic();
    if (wasQuiet && this.#packer.hasInFlight) this.#timedSince = this.clock.monotonic();
    if (!this.#resend.isSet) this.#restartTimeout();
  }

  #transmit(records: readonly unknown[][]): void {
    const packet = this.cipher.seal(encodeCbor(records));
    this.channel.counts.sentBytes += packet.length;
    this.path.send(packet);
  }

  get #isAwaitingAnswer(): boolean {
    return this.#packer.hasInFlight || this.#ping !== undefined;
  }

  #restartTimeout(): void {
    if (this.#isAwaitingAnswer) this.#resend.set(this.#roundTrip.timeout + this.path.slack);
    else this.#resend.clear();
  }

  #onTimeout(): void {
    const now = this.clock.monotonic();
    this.#unansweredSince ??= now;
    if (now - this.#unansweredSince > PATIENCE + 4 * this.path.slack) {
      this.events.onGone();
      return;
    }
    this.#roundTrip.backoff.next();
    this.#restartTimeout();
    if (!this.path.isIdle) return;
    this.channel.counts.resends++;
    this.#timedSince = undefined;
    this.#packer.rewind();
    if (this.#ping) this.ping();
    this.wake();
  }
}
