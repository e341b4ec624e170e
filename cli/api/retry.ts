import { setTimeout as delay } from 'node:timers/promises';

/** How long a command waits for a local node, which a script may have started on the line before. */
export const START_TIME = 5000;

/** After this long, a terminal is told what the command is waiting for. */
export const NOTICE_TIME = 1500;

const PAUSE = 50;

/**
 * Retries while `isEarly` says that the failure may be temporary.
 * @param deadline in milliseconds since this process started
 */
export async function retryUntil<T>(
  deadline: number,
  attempt: () => Promise<T>,
  isEarly: (error: unknown) => boolean,
): Promise<T> {
  for (; ; await delay(PAUSE)) {
    try {
      return await attempt();
    } catch (error) {
      if (!isEarly(error) || performance.now() >= deadline) throw error;
    }
  }
}
