/** One route to one peer. It moves opaque packets, and may lose, repeat or reorder them. */
export interface Path {
  /** The same for every packet that comes this way. */
  readonly id: string;
  /** For people: `mqtt`, or `serial /dev/ttyUSB0`. */
  readonly label: string;
  /** How large a packet should be, so that it does not hold up an urgent one for long. */
  readonly packetSize: number;
  /** It can send a packet at once. Asking first keeps the queue in the outbox, where urgent messages go first. */
  readonly isReady: boolean;
  /** It has no packet left to deliver, so silence from the peer means that one was lost. */
  readonly isIdle: boolean;
  /** How many milliseconds it may need to get a packet across, retries included. */
  readonly slack: number;
  /** The share of what it sent lately that was lost, if it can tell. */
  readonly lossRate?: number;
  send(packet: Uint8Array): void;
}

export interface TransportEvents {
  packet(path: Path, packet: Uint8Array): void;
  /** A path has room again. */
  ready(path: Path): void;
  /** The transport has connected, or connected again. At a gateway, `path` reaches all devices behind it. */
  up(path: Path): void;
  down(path: Path): void;
  /** Something that an operator should know. */
  notice(text: string): void;
}

/** Keeps itself connected, from `start` until `close`. */
export interface Transport {
  /** Rejects if it is set up wrongly, such as with a port that does not exist. */
  start(events: TransportEvents): Promise<void>;
  close(): Promise<void>;
}

/** No transport need carry a larger packet, and none should buffer one. */
export const MAX_PACKET = 65_536;

/** A device pings this often. It is all that an idle link costs, and how both ends notice that one is dead. */
export const HEARTBEAT = 240_000;
/** A device that has been silent for this long is taken to be offline. */
export const LONGEST_SILENCE = HEARTBEAT + 75_000;
