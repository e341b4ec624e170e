import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { MidgeError, messageOf } from '../errors.ts';
import { BusMaster, BusStation } from '../link/serial/bus.ts';
import { Line } from '../link/serial/line.ts';
import { MAX_STATION } from '../link/serial/station.ts';
import type { LineSettings, Wire, WireProtocol } from '../link/serial/wire.ts';
import { LONGEST_SILENCE, type Transport, type TransportEvents } from '../link/transport.ts';
import { MiB, parseDuration } from '../units.ts';
import { systemReason } from './files.ts';
import { hostOf, LinkSettings, parseUrl } from './link-address.ts';
import { listen } from './listen.ts';
import { randomBytes, systemClock } from './system.ts';

const DEFAULT_BAUD = 115_200;
const REOPEN_AFTER = 500;
/** A stream that takes nothing must not make the node hold ever more. Frames dropped here are sent again. */
const MAX_UNWRITTEN = MiB;
const MAX_INCOMING_LINES = 1024;

export type ProtocolFactory = (wire: Wire) => WireProtocol;

interface StreamSetup extends LineSettings {
  readonly label: string;
  readonly protocol: ProtocolFactory;
}

let streamCount = 0;

/** Runs a protocol on an open stream, until it closes. */
async function serve(stream: Duplex, setup: StreamSetup, events: TransportEvents): Promise<void> {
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

interface Opened {
  readonly stream: Duplex;
  close(): Promise<unknown>;
}

/** A serial port or a serial server. Each connection gets a new stream, since a closed port replays old writes. */
class StreamTransport implements Transport {
  readonly #abort = new AbortController();
  #opened: Opened | undefined;
  #running: Promise<void> | undefined;

  /** @param mustExist a local port that is missing at the start is a mistake; a server may only be late */
  constructor(
    private readonly setup: StreamSetup,
    private readonly open: (signal: AbortSignal) => Promise<Opened>,
    private readonly mustExist: boolean,
  ) {}

  async start(events: TransportEvents): Promise<void> {
    if (this.mustExist) this.#opened = await this.open(this.#abort.signal);
    this.#running = this.#keepOpen(events);
  }

  async close(): Promise<void> {
    this.#abort.abort();
    await this.#opened?.close();
    await this.#running;
  }

  async #keepOpen(events: TransportEvents): Promise<void> {
    const { signal } = this.#abort;
    for (let lastProblem = ''; !signal.aborted; ) {
      try {
        this.#opened ??= await this.open(signal);
        lastProblem = '';
        if (!signal.aborted) await serve(this.#opened.stream, this.setup, events);
        await this.#opened.close();
      } catch (error) {
        if (!signal.aborted && messageOf(error) !== lastProblem) events.notice(`${messageOf(error)} Trying again.`);
        lastProblem = messageOf(error);
      }
      this.#opened = undefined;
      if (!signal.aborted) await new Promise<void>((resolve) => systemClock.after(REOPEN_AFTER, resolve));
    }
  }
}

export async function openPort(path: string, baudRate: number): Promise<Opened> {
  const { SerialPort } = await import('serialport');
  const port = new SerialPort({ path, baudRate, autoOpen: false });
  const error = await new Promise<Error | null>((resolve) => port.open(resolve));
  if (!error) return { stream: port, close: () => new Promise((resolve) => port.close(resolve)) };
  const reason = error.message.replace(/^Error:? /, '').replace(/, cannot open.*/, '');
  throw new MidgeError(
    'io-error',
    `cannot open the serial port ${path}: ${reason}. Check its name, its cable, and that nothing else has it open.`,
  );
}

function tune(socket: Socket): Socket {
  return socket.setNoDelay(true).setKeepAlive(true, 300_000);
}

async function openSocket(url: URL, signal: AbortSignal): Promise<Opened> {
  const socket = tune(connect({ host: hostOf(url), port: Number(url.port) }));
  try {
    await once(socket, 'connect', { signal });
    return { stream: socket, close: async () => socket.destroy() };
  } catch (error) {
    socket.destroy();
    throw new MidgeError('unreachable', `cannot reach ${url.host}: ${systemReason(error)}.`);
  }
}

/**
 * @param address a port's path or `tcp://HOST:PORT`, with any settings after a `?`
 * @param wrap lets a simulator put its own cable between the protocol and the stream
 */
export function serialTransport(
  address: string,
  role: 'device' | 'gateway',
  wrap?: (protocol: ProtocolFactory) => ProtocolFactory,
): Transport {
  const [target = '', query = ''] = address.split(/\?(.*)/s);
  const label = `serial ${target}`;
  const own = role === 'gateway' ? ['stations', 'delay'] : ['station'];
  const settings = new LinkSettings(query, ['baud', 'max-packet', ...own], label);
  const url = target.includes('://') ? parseUrl(target, ['tcp'], 'tcp://10.0.0.5:4001') : undefined;
  if (url && !url.port) throw new MidgeError('bad-input', `${target} needs a port, as in tcp://10.0.0.5:4001.`);
  if (!target) throw new MidgeError('bad-input', 'a serial link needs a port, such as /dev/ttyUSB0.');
  const baud = settings.number('baud', 300, 12_000_000) ?? (url ? undefined : DEFAULT_BAUD);
  const station = settings.number('station', 1, MAX_STATION);
  const stations = settings.number('stations', 1, MAX_STATION);
  const delay = settings.read('delay', parseDuration) ?? 20;
  if ((station ?? stations) && !baud) throw new MidgeError('bad-input', `${label}: a shared channel needs its "baud".`);
  const protocol: ProtocolFactory = (wire) => {
    if (stations) return new BusMaster(wire, { stations, delay });
    return station ? new BusStation(wire, station) : new Line(wire);
  };
  const setup = {
    label,
    baud,
    maxPacket: settings.number('max-packet', 64, 65_536),
    protocol: wrap?.(protocol) ?? protocol,
  };
  return new StreamTransport(
    setup,
    (signal) => (url ? openSocket(url, signal) : openPort(target, baud as number)),
    !url,
  );
}

/** Takes TCP connections, each of which is one serial line: from simulators, or from serial servers that call in. */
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
