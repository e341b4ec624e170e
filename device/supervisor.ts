import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { messageOf } from '../runtime/base/errors.ts';
import type { Node } from '../runtime/node/node.ts';

/** One late report must not be enough to have a healthy device killed. */
const REPORTS_AN_INTERVAL = 3;

/**
 * Tells systemd that the device is ready, and then that it is alive, for as long as it can take and commit turns.
 * It goes through `systemd-notify`, since Node cannot send to a Unix datagram socket.
 */
export function reportToSystemd(node: Node): { close(): void } {
  const closing = new AbortController();
  const interval = Number(process.env.WATCHDOG_USEC) / 1000;
  const notify = (state: string): Promise<unknown> =>
    promisify(execFile)('systemd-notify', [state]).catch((error) =>
      node.notice(`systemd could not be told ${state}: ${messageOf(error)}`, 'error'),
    );
  async function report(): Promise<void> {
    await notify('READY=1');
    while (interval > 0 && !closing.signal.aborted) {
      await node.host.checkPulse();
      await notify('WATCHDOG=1');
      await delay(interval / REPORTS_AN_INTERVAL, undefined, { ref: false });
    }
  }
  void report();
  return { close: () => closing.abort() };
}
