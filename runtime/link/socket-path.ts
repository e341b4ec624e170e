import { Alarm, type Clock } from '../base/clock.ts';
import { KiB } from '../base/units.ts';
import type { Path } from './transport.ts';

/* Packets over a WebSocket, one to a message. The gateway echoes an empty message, as a page cannot send a ping. */

/** Where a gateway serves the phone app. Its WebSocket is `link` under that. */
export const PHONE_PREFIX = '/phone/';
export const SOCKET_NAME = 'link';

const MOST_BUFFERED = 128 * KiB;
/** A browser does not say when a socket's buffer has drained. */
const DRAIN_CHECK = 20;

interface Socket {
  readonly bufferedAmount: number;
  send(packet: Uint8Array): void;
}

export class SocketPath implements Path {
  readonly label = 'websocket';
  readonly packetSize = 16 * KiB;
  readonly slack = 0;
  readonly #drain: Alarm;

  constructor(
    readonly id: string,
    private socket: Socket | undefined,
    clock: Clock,
    onReady: (path: Path) => void,
  ) {
    this.#drain = new Alarm(clock, () => (this.isReady ? onReady(this) : this.#drain.set(DRAIN_CHECK)));
  }

  get isReady(): boolean {
    return (this.socket?.bufferedAmount ?? 0) < MOST_BUFFERED;
  }

  get isIdle(): boolean {
    return !this.socket?.bufferedAmount;
  }

  /** Drops the packet if the buffer is full, so that a peer that does not read cannot use up memory. */
  send(packet: Uint8Array): void {
    if (!this.isReady) return;
    this.socket?.send(packet);
    if (!this.isReady) this.#drain.set(DRAIN_CHECK);
  }

  close(): void {
    this.socket = undefined;
    this.#drain.clear();
  }
}
