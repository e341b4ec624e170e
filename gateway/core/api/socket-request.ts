import { IncomingMessage } from 'node:http';

/**
 * Once a server listens for upgrades, Node hands that listener every request that offers one, such as Java's offer of
 * HTTP/2 on an ordinary call. A server that makes its requests from this class upgrades only to a WebSocket.
 */
export class SocketRequest extends IncomingMessage {
  get upgrade(): boolean {
    return this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(_offered: boolean) {}
}
