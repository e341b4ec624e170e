import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { MiB } from '../../../base/units.ts';
import type { LineSettings, Wire, WireProtocol } from '../../../link/serial/wire.ts';
import type { TransportEvents } from '../../../link/transport.ts';
import { randomBytes, systemClock } from '../system.ts';

/** A stream that takes nothing must not make the node hold ever more. Frames dropped here are sent again. */
const MAX_UNWRITTEN = MiB;

export type ProtocolFactory = (wire: Wire) => WireProtocol;

export interface StreamSetup extends LineSettings {
  readonly label: string;
  readonly protocol: ProtocolFactory;
}

let streamCount = 0;

/** Runs a protocol on an open stream, until it closes. */
export async function serve(stream: Duplex, setup: StreamSetup, events: TransportEvents): Promise<void> {
  const closed = new Promise((resolve) => stream.once('close', resolve).once('end', resolve).on('error', resolve));
  const write = (bytes: Uint8Array): unknown =>
    stream.writable && stream.writableLength < MAX_UNWRITTEN && stream.write(bytes);
  const protocol = setup.protocol({
    ...setup,
    id: `stream-${++streamCount}`,
    clock: systemClock,
    randomBytes,
    events,
    write,
  });
  const receive = (chunk: Uint8Array): void => protocol.receive(chunk);
  stream.on('data', receive);
  await closed;
  stream.off('data', receive);
  protocol.close();
}

export function tune(socket: Socket): Socket {
  return socket.setNoDelay(true).setKeepAlive(true, 300_000);
}
