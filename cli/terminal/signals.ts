import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';

const STOP_EVENTS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'disconnect'];
/** A shell or npx may repeat the first signal. Only one that comes after this long ends the process at once. */
const TIME_TO_STOP = 5000;

/** Resolves on Ctrl-C, SIGTERM or a closed terminal, or when a parent that holds an IPC channel to this process has gone. */
export function untilSignalled(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      resolve();
      setTimeout(stopListening, TIME_TO_STOP).unref();
    };
    const stopListening = (): void => {
      for (const event of STOP_EVENTS) process.off(event, stop);
    };
    for (const event of STOP_EVENTS) process.on(event, stop);
  });
}

let isOutputOnlyALog = false;

/** For a device or a gateway, which must outlast a full or failing disk under its log. */
export function dropUnwritableLog(): void {
  isOutputOnlyALog = true;
}

/** Ends the command when its output fails. A command that waits for a signal shuts down cleanly. */
export function endWithOutput(): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', ({ code }: NodeJS.ErrnoException) => {
      if (isOutputOnlyALog && !stream.isTTY && code !== 'EPIPE') return;
      // A reader such as `head` may close the pipe before the output ends.
      const hasReaderLeft = stream.isTTY || (code === 'EPIPE' && stream === process.stdout);
      if (!hasReaderLeft) process.exitCode = 1;
      if (!process.emit('SIGHUP', 'SIGHUP')) process.exit();
    });
  }
  // Node.js 20 aborts at exit if it cannot restore the settings of a terminal that has hung up, but skips a closed one.
  const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
  process.on('exit', () => {
    for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
  });
}
