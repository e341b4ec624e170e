import type { IncomingMessage, Server } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';
import { Alarm, type Clock } from '../../../runtime/base/clock.ts';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { ANOTHER_GATEWAY, WANTED_GATEWAY } from '../../../runtime/link/socket-address.ts';
import { PHONE_PREFIX, SOCKET_NAME, SocketPath } from '../../../runtime/link/socket-path.ts';
import { LONGEST_SILENCE, MAX_PACKET, type Transport, type TransportEvents } from '../../../runtime/link/transport.ts';

/** The gateway's end of the phones' WebSockets. It needs no token: a device proves itself by its key, as on any link. */
export class SocketListener implements Transport {
  readonly #sockets = new WebSocketServer({ noServer: true, path: PHONE_PREFIX + SOCKET_NAME, maxPayload: MAX_PACKET });
  #count = 0;

  constructor(
    private readonly clock: Clock,
    private readonly gatewayKey: Uint8Array,
  ) {}

  async start(events: TransportEvents): Promise<void> {
    this.#sockets.on('connection', (socket, request) => {
      socket.on('error', () => socket.terminate());
      if (this.#isForAnother(request)) socket.close(ANOTHER_GATEWAY);
      else this.#take(socket, events);
    });
  }

  listenOn(server: Server): void {
    const sockets = this.#sockets;
    server.on('upgrade', (request, stream, head) =>
      sockets.handleUpgrade(request, stream, head, (socket) => sockets.emit('connection', socket, request)),
    );
  }

  async close(): Promise<void> {
    this.#sockets.close();
    for (const socket of this.#sockets.clients) socket.terminate();
  }

  #isForAnother({ url = '' }: IncomingMessage): boolean {
    const wanted = new URLSearchParams(url.split('?')[1]).get(WANTED_GATEWAY);
    return wanted !== null && wanted !== fingerprintOf(this.gatewayKey);
  }

  #take(socket: WebSocket, events: TransportEvents): void {
    const path = new SocketPath(`websocket ${++this.#count}`, socket, this.clock, () => events.ready(path));
    // A phone that walks out of range closes nothing.
    const silence = new Alarm(this.clock, () => socket.terminate());
    silence.set(LONGEST_SILENCE);
    socket.on('message', (packet: Buffer) => {
      silence.set(LONGEST_SILENCE);
      if (packet.length === 0) path.send(packet);
      else events.packet(path, packet);
    });
    socket.on('close', () => {
      silence.clear();
      path.close();
      events.down(path);
    });
  }
}
