import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type InTurn, oneAtATime } from '../../runtime/base/one-at-a-time.ts';
import { openPort } from '../../runtime/platform/node/serial/serial-port.ts';
import type { Wire } from './kit/driver.ts';
import { filePath, orElse, text, whole } from './kit/settings.ts';
import { eachLine } from './text-lines.ts';

export interface PortSettings {
  readonly port: string;
  readonly baud: number;
  /** What ends each line that is sent. */
  readonly ending: string;
}

export const PORT_SETTINGS = { port: filePath, baud: orElse(9600, whole(50, 12_000_000)), ending: orElse('\n', text) };

/** An unplugged adapter does not always raise an event, but its device file disappears. */
const PRESENCE_CHECK = 2000;

interface User {
  readonly wire: Wire;
  onLine(line: string): void;
}

export interface Tap {
  send(line: string): Promise<void>;
  /** Runs an exchange once no other is under way on the port, so that nobody takes another's answer. */
  readonly inTurn: InTurn;
  close(): Promise<void>;
}

const peripherals = new Map<string, Peripheral>();

/** Joins a serial port, which any number of names may share. */
export async function tap({ port, baud, ending }: PortSettings, wire: Wire, onLine: User['onLine']): Promise<Tap> {
  const path = resolve(wire.folder, port);
  const peripheral = peripherals.get(path) ?? new Peripheral(path, baud);
  if (peripheral.baud !== baud) throw new Error(`${path} is given two speeds, ${peripheral.baud} and ${baud}`);
  const user = { wire, onLine };
  peripheral.users.add(user);
  const { stream } = await peripheral.opening;
  return {
    send: (line) => new Promise((sent, fail) => stream.write(line + ending, (error) => (error ? fail(error) : sent()))),
    inTurn: peripheral.inTurn,
    close: async () => (peripheral.users.delete(user) && peripheral.users.size === 0 ? peripheral.close() : undefined),
  };
}

class Peripheral {
  readonly users = new Set<User>();
  readonly inTurn = oneAtATime();
  readonly opening: ReturnType<typeof openPort>;
  readonly #presence: NodeJS.Timeout;

  constructor(
    private readonly path: string,
    readonly baud: number,
  ) {
    peripherals.set(path, this);
    this.#presence = setInterval(() => existsSync(path) || this.#lose(), PRESENCE_CHECK);
    this.opening = openPort(path, baud);
    this.opening.then(
      ({ stream }) => {
        stream.on('close', () => this.#lose()).on('error', () => this.#lose());
        return eachLine(stream, (line) => {
          for (const { onLine } of this.users) onLine(line);
        });
      },
      () => this.#forget(),
    );
  }

  async close(): Promise<void> {
    this.#forget();
    await (await this.opening).close();
  }

  #lose(): void {
    this.#forget();
    for (const { wire } of this.users) wire.lost(`${this.path} was unplugged`);
  }

  #forget(): void {
    clearInterval(this.#presence);
    if (peripherals.get(this.path) === this) peripherals.delete(this.path);
  }
}
