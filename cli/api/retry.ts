import { setTimeout as delay } from 'node:timers/promises';

/** A script starts a node in the background and uses it on the next line. This is how long that line gives it. */
export const START_TIME = 5000;

/** A person is told why nothing is happening after this long. */
export const NOTICE_TIME = 1500;

const PAUSE = 50;

/**
 * Tries again while `isEarly` says that a failure may only mean "not yet".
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
