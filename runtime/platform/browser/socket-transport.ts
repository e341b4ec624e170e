import { Backoff } from '../../base/backoff.ts';
import { Alarm, type Clock } from '../../base/clock.ts';
import { NO_BYTES } from '../../encoding/bytes.ts';
import { ANOTHER_GATEWAY } from '../../link/socket-address.ts';
import { SocketPath } from '../../link/socket-path.ts';
import type { Transport, TransportEvents } from '../../link/transport.ts';

/** A socket stays open when the gateway changes address. So probe after this much silence, and give up after as much again. */
const SILENCE = 10_000;

/** A phone's end of its WebSocket. Each new socket looks the gateway's name up again. */
export class SocketTransport implements Transport {
  #events: TransportEvents | undefined;
  #current: { readonly socket: WebSocket; readonly path: SocketPath } | undefined;
  readonly #retry = new Backoff(500, 5000);
  /** Redials if there is no socket, and probes one that has been silent. */
  readonly #nextCheck: Alarm;
  readonly #deadline: Alarm;

  constructor(
    private readonly openSocket: () => WebSocket,
    private readonly clock: Clock,
    /** Reports after each attempt whether a gateway other than the phone's own answered. */
    private readonly onAnswer: (isAnotherGateway: boolean) => void,
  ) {
    this.#nextCheck = new Alarm(clock, () => this.check());
    this.#deadline = new Alarm(clock, () => this.#lose());
  }

  async start(events: TransportEvents): Promise<void> {
    this.#events = events;
    this.check();
  }

  /** Connects now, or makes sure of the connection: for when the phone wakes or finds a network. */
  check(): void {
    if (!this.#events || this.#deadline.isSet) return;
    this.#deadline.set(SILENCE);
    if (this.#current) this.#current.path.send(NO_BYTES);
    else this.#connect(this.#events);
  }

  async close(): Promise<void> {
    this.#events = undefined;
    this.#lose();
    this.#nextCheck.clear();
  }

  #connect(events: TransportEvents): void {
    this.#nextCheck.clear();
    const socket = this.openSocket();
    const path = new SocketPath('websocket', socket, this.clock, events.ready);
    this.#current = { socket, path };
    socket.binaryType = 'arraybuffer';
    socket.onopen = () => {
      this.#onTraffic();
      events.up(path);
    };
    socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
      this.#retry.reset();
      this.onAnswer(false);
      this.#onTraffic();
      if (data.byteLength > 0) events.packet(path, new Uint8Array(data));
    };
    socket.onclose = ({ code }) => {
      this.onAnswer(code === ANOTHER_GATEWAY);
      this.#lose();
    };
  }

  #onTraffic(): void {
    this.#deadline.clear();
    this.#nextCheck.set(SILENCE);
  }

  #lose(): void {
    if (!this.#current) return;
    const { socket, path } = this.#current;
    this.#current = undefined;
    this.#deadline.clear();
    Object.assign(socket, { onopen: null, onmessage: null, onclose: null }).close();
    path.close();
    this.#nextCheck.set(this.#retry.next());
    this.#events?.down(path);
  }
}
