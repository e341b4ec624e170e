import type { Duplex } from 'node:stream';
import { MidgeError } from '../../../base/errors.ts';

export interface Opened {
  readonly stream: Duplex;
  close(): Promise<unknown>;
}

export async function openPort(path: string, baudRate: number): Promise<Opened> {
  // It is CommonJS, so once bundled it has only a default export.
  const { SerialPort } = (await import('serialport')).default;
  const port = new SerialPort({ path, baudRate, autoOpen: false });
  const error = await new Promise<Error | null>((resolve) => port.open(resolve));
  if (!error) return { stream: port, close: () => new Promise((resolve) => port.close(resolve)) };
  const reason = error.message.replace(/^Error:? /, '').replace(/, cannot open.*/, '');
  throw new MidgeError(
    'io-error',
    `cannot open the serial port ${path}: ${reason}. Check its name, its cable, and that nothing else has it open.`,
  );
}
