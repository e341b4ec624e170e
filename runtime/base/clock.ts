export type Cancel = () => void;

/** Time as the runtime sees it. It is handed in, so that a whole fleet can run on a virtual one. */
export interface Clock {
  /** The machine's idea of the date, in milliseconds since 1970. It may be wrong, and may jump. */
  wall(): number;
  /** Milliseconds that only ever go up. */
  monotonic(): number;
  /** Goes up by the time for which the machine has been suspended, where `monotonic` leaves that out. */
  slept?(): number;
  after(milliseconds: number, run: () => void): Cancel;
  /** Runs once the I/O that is ready now has been handled. */
  soon(run: () => void): void;
}

/** `setTimeout` fires at once for anything longer. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** `after`, for a clock that keeps real time. */
export function afterTimeout(milliseconds: number, run: () => void): Cancel {
  let timer: ReturnType<typeof setTimeout>;
  const wait = (left: number): void => {
    timer = left > LONGEST_TIMEOUT ? setTimeout(wait, LONGEST_TIMEOUT, left - LONGEST_TIMEOUT) : setTimeout(run, left);
  };
  wait(Math.max(0, Math.ceil(milliseconds)));
  return () => clearTimeout(timer);
}

export const sleep = (clock: Clock, milliseconds: number): Promise<void> =>
  new Promise((resolve) => clock.after(milliseconds, resolve));

/** Lets the I/O that is ready now be handled first. */
export const giveWay = (clock: Clock): Promise<void> => new Promise((resolve) => clock.soon(resolve));

/** One pending wake-up that can be moved or cleared. */
export class Alarm {
  #cancel: Cancel | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly onDue: () => void,
  ) {}

  get isSet(): boolean {
    return this.#cancel !== undefined;
  }

  set(milliseconds: number): void {
    this.#cancel?.();
    this.#cancel = this.clock.after(milliseconds, () => {
      this.#cancel = undefined;
      this.onDue();
    });
  }

  clear(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }
}
