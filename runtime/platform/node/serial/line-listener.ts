import { createServer, type Socket } from 'node:net';
import { Line } from '../../../link/serial/line.ts';
import { LONGEST_SILENCE, type Transport, type TransportEvents } from '../../../link/transport.ts';
import { listen } from '../listen.ts';
import { serve, tune } from './wire-stream.ts';

const MAX_INCOMING_LINES = 1024;

/** Takes TCP connections, each of which is one serial line: from simulators, or from serial servers that dial in. */
export class LineListener implements Transport {
  readonly #server = createServer();
  readonly #sockets = new Set<Socket>();

  constructor(
    private readonly host: string,
    public port: number,
    private readonly limits = { lines: MAX_INCOMING_LINES, silence: LONGEST_SILENCE },
  ) {}

  async start(events: TransportEvents): Promise<void> {
    const { lines, silence } = this.limits;
    let isFullReported = false;
    this.#server.maxConnections = lines;
    this.#server.on('drop', () => {
      if (!isFullReported)
        events.notice(`port ${this.port} has its limit of ${lines} lines, and is turning more away.`);
      isFullReported = true;
    });
    this.#server.on('connection', (socket) => {
      if (this.#sockets.size < lines / 2) isFullReported = false;
      // Otherwise connections that were left open and forgotten would use up the limit.
      socket.setTimeout(silence, () => socket.destroy());
      this.#sockets.add(tune(socket));
      void serve(socket, { label: 'serial over tcp', protocol: (wire) => new Line(wire) }, events).then(() => {
        this.#sockets.delete(socket.destroy());
      });
    });
    this.port = await listen(this.#server, this.host, this.port, '--line-port');
  }

  async close(): Promise<void> {
    for (const socket of this.#sockets) socket.destroy();
    await new Promise((resolve) => this.#server.close(resolve));
  }
}
