import type { Daemon } from '../device/daemon.ts';
import type { MidgeError } from '../runtime/errors.ts';
import { untilSignalled } from './terminal.ts';

export type Starter = (onRejected: (reason: MidgeError) => void) => Promise<Daemon>;

/** Runs devices until a signal, or until the gateway will not let one of them join. */
export async function runDevices(starters: readonly Starter[]): Promise<void> {
  const daemons: Daemon[] = [];
  let reject: (reason: MidgeError) => void = () => undefined;
  const stopping = new Promise<MidgeError | undefined>((resolve) => {
    reject = resolve;
    void untilSignalled().then(() => resolve(undefined));
  });
  try {
    for (const start of starters) daemons.push(await start(reject));
    const rejection = await stopping;
    if (rejection) throw rejection;
  } finally {
    await Promise.all(daemons.map((daemon) => daemon.close()));
  }
}
