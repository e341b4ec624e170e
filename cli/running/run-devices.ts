import type { Daemon } from '../../device/daemon.ts';
import type { MidgeError } from '../../runtime/base/errors.ts';
import { dropUnwritableLog, untilSignalled } from '../terminal/signals.ts';
import type { Display } from './display.ts';

export type Starter = (onRejected: (reason: MidgeError) => void) => Promise<Daemon>;

/** Runs devices until a signal, until the user quits the screen, or until the gateway will not let one of them join. */
export async function runDevices(starters: readonly Starter[], display: Display): Promise<void> {
  const daemons: Daemon[] = [];
  dropUnwritableLog();
  let stop: (reason?: Error) => void = () => undefined;
  const stopping = new Promise<Error | undefined>((resolve) => {
    stop = resolve;
    void untilSignalled().then(() => resolve(undefined));
  });
  // Even a bug, in Midge or in a user's driver, must not end the process with an output still on.
  process.on('uncaughtException', stop);
  try {
    for (const start of starters) daemons.push(await start(stop));
    if (daemons[0]) await display.open(daemons[0].device.ui, () => stop());
    const rejection = await stopping;
    if (rejection) throw rejection;
  } finally {
    display.close();
    await Promise.all(daemons.map((daemon) => daemon.close())).finally(() => process.off('uncaughtException', stop));
  }
}
