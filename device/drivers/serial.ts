import { EventEmitter, on } from 'node:events';
import { type ArgumentRules, checkPlaceholders, filled } from './kit/arguments.ts';
import { type Driver, role, type Wire } from './kit/driver.ts';
import { optional, pattern, text } from './kit/settings.ts';
import { PORT_SETTINGS, type PortSettings, type Tap, tap } from './serial-peripheral.ts';
import {
  findValue,
  offer,
  type Parsing,
  parsing,
  simulatedOfType,
  type Wording,
  worded,
  wording,
} from './text-values.ts';

interface CallSettings extends PortSettings, Parsing {
  readonly send: string;
  readonly args?: ArgumentRules;
}

/** A peripheral that speaks lines of text, such as a microcontroller or a meter. */
export const serial: Driver = {
  input: role<PortSettings & Parsing & { ask?: string }>({
    settings: { ...PORT_SETTINGS, ...parsing('number'), ask: optional(text) },
    defaults: { stale: '30s' },
    async open(settings, wire) {
      const { ask } = settings;
      if (ask !== undefined) {
        const { exchange, close } = await converse(settings, wire);
        return { read: (signal) => exchange(ask, (line) => findValue(line, settings), signal), close };
      }
      // The port may have been opened in the middle of a line, and "1.5" be the end of "21.5".
      let mayBeCut = !settings.match && settings.field === undefined;
      return tap(settings, wire, (line) => {
        if (!mayBeCut) offer(wire, line, () => findValue(line, settings));
        mayBeCut = false;
      });
    },
    simulate: simulatedOfType,
  }),

  output: role<PortSettings & Wording & { confirm?: RegExp; greeting?: RegExp }>({
    settings: { ...PORT_SETTINGS, ...wording('1', '0'), confirm: optional(pattern), greeting: optional(pattern) },
    async open(settings, wire) {
      const { confirm, greeting } = settings;
      let last: string | undefined;
      const { exchange, send, close } = await converse(settings, wire, (line) => {
        // Many boards restart when their port is opened, and miss what was sent meanwhile.
        if (last !== undefined && greeting?.test(line)) send(last).catch((error) => wire.lost(error));
      });
      return {
        write(value) {
          last = worded(value, settings);
          return confirm ? exchange(last, (line) => confirm.test(line) || undefined) : send(last);
        },
        close,
      };
    },
  }),

  call: role<CallSettings>({
    settings: { ...PORT_SETTINGS, ...parsing('text'), send: text },
    defaults: { args: {} },
    check: ({ send, args = {} }) => checkPlaceholders(send, Object.keys(args)),
    async open(settings, wire) {
      const { exchange, close } = await converse(settings, wire);
      return {
        call: (args, signal) => exchange(filled(settings.send, args), (line) => findValue(line, settings), signal),
        close,
      };
    },
    simulate: simulatedOfType,
  }),
};

interface Conversation extends Pick<Tap, 'send' | 'close'> {
  /** Sends a line, and returns the first value that `find` extracts from the lines that follow. */
  exchange(question: string, find: (line: string) => unknown, signal?: AbortSignal): Promise<unknown>;
}

async function converse(settings: PortSettings, wire: Wire, onLine?: (line: string) => void): Promise<Conversation> {
  const received = new EventEmitter().on('line', (line) => onLine?.(line));
  const closing = new AbortController();
  const port = await tap(settings, wire, (line) => received.emit('line', line));
  return {
    send: port.send,
    exchange: (question, find, signal = closing.signal) =>
      port.inTurn(async () => {
        // This throws if the time is up already, and then nothing is sent.
        const lines = on(received, 'line', { signal });
        port.send(question).catch((error) => wire.lost(error));
        for await (const [line] of lines) {
          const answer = find(line);
          if (answer !== undefined) return answer;
        }
      }),
    close(): Promise<void> {
      closing.abort();
      return port.close();
    },
  };
}
