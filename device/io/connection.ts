import { Alarm, type Clock } from '../../runtime/base/clock.ts';
import type { Value } from '../../runtime/encoding/value.ts';
import type { Port } from '../drivers/kit/driver.ts';
import { problemOf } from '../drivers/kit/plain-data.ts';
import type { Plan } from './config.ts';
import { withinTime } from './time-limit.ts';

const REOPEN_AFTER = 1000;
const OPENING_TIME = 10_000;
const CLOSING_TIME = 2000;

export interface ConnectionEvents {
  onOpen?(port: Port): void;
  onSample?(value: unknown): void;
  onUnusable?(text: string): void;
  onOnline?(wasOffline: boolean): void;
  onFault(problem: string): void;
}

/** Keeps one driver's port open, and opens it again whenever it is lost. */
export class DriverConnection {
  port: Port | undefined;
  /** The port works, but the equipment behind it is offline. */
  isOffline = false;
  /** Identifies the port that is open or opening, so that events from an earlier one are ignored. */
  #attempt: object | undefined;
  #work: Promise<void> = Promise.resolve();
  #isClosed = false;
  readonly #retry: Alarm;

  constructor(
    private readonly clock: Clock,
    private readonly plan: Plan<unknown>,
    private readonly events: ConnectionEvents,
    private readonly safe?: Value,
  ) {
    this.#retry = new Alarm(clock, () => void this.open());
  }

  /** Resolves once the port is open, or has failed to open this time. */
  open(): Promise<void> {
    if (this.#attempt || this.#isClosed) return this.#work;
    const attempt = {};
    this.#attempt = attempt;
    this.#retry.clear();
    this.#work = this.#work.then(() => this.#try(attempt));
    return this.#work;
  }

  lose(problem: string): void {
    const closing = this.#drop().catch(() => undefined);
    this.#work = this.#work.then(() => closing);
    this.events.onFault(problem);
    if (!this.#isClosed) this.#retry.set(REOPEN_AFTER);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    this.#retry.clear();
    return this.#drop();
  }

  async #try(attempt: object): Promise<void> {
    const { clock, plan, events, safe } = this;
    const isCurrent = (): boolean => this.#attempt === attempt;
    const whileCurrent =
      <Args extends unknown[]>(listener: (...args: Args) => unknown) =>
      (...args: Args): void =>
        void (isCurrent() && listener(...args));
    if (!isCurrent()) return;
    try {
      await withinTime(clock, OPENING_TIME, async () => {
        const port = await plan.open({
          safe,
          sample: whileCurrent((value) => this.isOffline || events.onSample?.(value)),
          unusable: whileCurrent((text) => events.onUnusable?.(text)),
          fault: whileCurrent((problem) => this.isOffline || events.onFault(problemOf(problem))),
          offline: whileCurrent((problem) => this.#goOffline(problemOf(problem))),
          online: whileCurrent(() => this.#goOnline()),
          lost: whileCurrent((problem) => this.lose(problemOf(problem))),
        });
        if (!isCurrent()) return port.close?.();
        this.port = port;
        events.onOpen?.(port);
      });
    } catch (error) {
      if (isCurrent()) this.lose(problemOf(error));
    }
  }

  #goOffline(problem: string): void {
    this.isOffline = true;
    this.events.onFault(problem);
  }

  #goOnline(): void {
    const wasOffline = this.isOffline;
    this.isOffline = false;
    this.events.onOnline?.(wasOffline);
  }

  async #drop(): Promise<void> {
    const { port } = this;
    this.port = undefined;
    this.isOffline = false;
    this.#attempt = undefined;
    if (port?.close) await withinTime(this.clock, CLOSING_TIME, () => port.close?.());
  }
}
