import { once } from 'node:events';
import { connect } from 'node:net';
import { sleep } from '../../../base/clock.ts';
import { MidgeError, messageOf, refuse } from '../../../base/errors.ts';
import { parseDuration } from '../../../base/units.ts';
import { BusMaster, BusStation } from '../../../link/serial/bus.ts';
import { Line } from '../../../link/serial/line.ts';
import { MAX_STATION } from '../../../link/serial/station.ts';
import type { Transport, TransportEvents } from '../../../link/transport.ts';
import { systemReason } from '../files.ts';
import { hostOf, LinkSettings, parseUrl } from '../link-address.ts';
import { systemClock } from '../system.ts';
import { type Opened, openPort } from './serial-port.ts';
import { type ProtocolFactory, type StreamSetup, serve, tune } from './wire-stream.ts';

const DEFAULT_BAUD = 115_200;
const REOPEN_AFTER = 500;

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
      if (!signal.aborted) await sleep(systemClock, REOPEN_AFTER);
    }
  }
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
  if (url && !url.port) refuse(`${target} needs a port, as in tcp://10.0.0.5:4001.`);
  if (!target) refuse('a serial link needs a port, such as /dev/ttyUSB0.');
  const baud = settings.number('baud', 300, 12_000_000) ?? (url ? undefined : DEFAULT_BAUD);
  const station = settings.number('station', 1, MAX_STATION);
  const stations = settings.number('stations', 1, MAX_STATION);
  const delay = settings.read('delay', parseDuration) ?? 20;
  if ((station ?? stations) && !baud) refuse(`${label}: a shared channel needs its "baud".`);
  const protocol: ProtocolFactory = (wire) => {
    if (stations) return new BusMaster(wire, { stations, delay });
    return station ? new BusStation(wire, station) : new Line(wire);
  };
  const maxPacket = settings.number('max-packet', 64, 65_536);
  const open = (signal: AbortSignal) => (url ? openSocket(url, signal) : openPort(target, baud as number));
  return new StreamTransport({ label, baud, maxPacket, protocol: wrap?.(protocol) ?? protocol }, open, !url);
}
