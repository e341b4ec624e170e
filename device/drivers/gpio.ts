import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Value } from '../../runtime/encoding/value.ts';
import { Child } from './child.ts';
import { type Driver, type Port, role, type Wire } from './kit/driver.ts';
import { oneOf, optional, textLike, whole } from './kit/settings.ts';
import { BIASES, findChip, holdsLine, installedTools, type Pin, type Tools } from './libgpiod.ts';
import { eachLine } from './text-lines.ts';

/** A pull resistor of 50 kΩ takes about 5 ms to charge a long cable or a 100 nF filter. */
const TIME_TO_SETTLE = 50;
const HOLD_CHECK_EVERY = 2;

const PIN = {
  chip: optional(textLike(/^[\w/][\w/.:@-]*$/, 'a chip such as "gpiochip0", or its label, such as "pinctrl-rp1"')),
  line: whole(0, 65_535),
};

type Settings = Omit<Pin, 'chip'> & { readonly chip: string | undefined };

const pinOf = async ({ chip, line, bias }: Settings): Promise<Pin> => ({ chip: await findChip(chip), line, bias });

export const gpio: Driver = {
  input: role<Settings>({
    settings: { ...PIN, bias: optional(oneOf(BIASES)) },
    defaults: { debounce: '10ms', every: '10s' },
    open: async (settings, wire) => new WatchedLine(await installedTools(), await pinOf(settings), wire),
    simulate: () => ({ read: () => false }),
  }),
  output: role({
    settings: PIN,
    takes: 'switch',
    open: async (settings, wire) => new HeldLine(await installedTools(), await pinOf(settings), wire),
  }),
};

/** Edges tell of a change at once. The level is read again from time to time, since an edge can be missed. */
class WatchedLine implements Port {
  #watcher: Child | undefined;
  #isSettled: boolean;
  #isClosed = false;

  constructor(
    private readonly tools: Tools,
    private readonly pin: Pin,
    private readonly wire: Wire,
  ) {
    this.#isSettled = pin.bias === undefined;
  }

  async read(signal: AbortSignal): Promise<boolean> {
    if (!this.#isSettled) {
      await this.#watch(signal, () => undefined);
      await delay(TIME_TO_SETTLE);
      this.#isSettled = true;
    }
    // An edge may follow the first level at once, so return whichever came last.
    let latest: boolean | undefined;
    await this.#watch(signal, (isHigh) => {
      if (latest !== undefined) this.wire.sample(isHigh);
      latest = isHigh;
    });
    return latest === true;
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#stopWatching();
  }

  /** Begins afresh, and resolves once the first level has been taken. */
  async #watch(signal: AbortSignal, take: (isHigh: boolean) => void): Promise<void> {
    await this.#stopWatching();
    if (this.#isClosed) throw new Error('it was closed');
    const watcher = new Child(this.tools.watch(this.pin), { name: 'gpiomon or gpioget' });
    this.#watcher = watcher;
    await new Promise<void>((resolve, reject) => {
      signal.addEventListener('abort', () => this.wire.lost('gpioget did not answer'));
      void eachLine(watcher.process.stdout, (level) => resolve(take(level === '1')));
      void watcher.ended.then((problem = 'gpiomon ended') => {
        if (this.#watcher === watcher) this.wire.lost(problem);
        reject(new Error(problem));
      });
    });
  }

  async #stopWatching(): Promise<void> {
    const watcher = this.#watcher;
    this.#watcher = undefined;
    await watcher?.kill();
  }
}

/** A line keeps its level only while a process holds it. */
class HeldLine implements Port {
  #holder: Child | undefined;
  #isHigh: boolean | undefined;
  readonly #answers = new EventEmitter();

  constructor(
    private readonly tools: Tools,
    private readonly pin: Pin,
    private readonly wire: Wire,
  ) {}

  async write(value: Value): Promise<void> {
    const { tools, pin } = this;
    const isHigh = value === true;
    if (isHigh === this.#isHigh) return;
    this.#isHigh = isHigh;
    if (this.#holder && tools.change) {
      this.#holder.process.stdin.write(tools.change(pin, isHigh));
      await this.#unlessEnded(this.#holder, once(this.#answers, 'level'));
      return;
    }
    await this.close();
    const holder = this.#hold(isHigh);
    await this.#unlessEnded(holder, tools.version === 2 ? once(this.#answers, 'banner') : this.#untilHeld(holder));
  }

  /** Ending its input lets a holder that has only just started set the level first. */
  async close(): Promise<void> {
    const holder = this.#holder;
    this.#holder = undefined;
    if (!holder || this.tools.version === 2) return holder?.kill();
    holder.process.stdin.end();
    const problem = await holder.ended;
    if (problem) throw new Error(problem);
  }

  /** Version 1 says nothing when it has the line, and may take any time to find that it cannot have it. */
  async #untilHeld(holder: Child): Promise<void> {
    while (this.#holder === holder && !(await holdsLine(holder))) await delay(HOLD_CHECK_EVERY);
  }

  #hold(isHigh: boolean): Child {
    const holder = new Child(this.tools.hold(this.pin, isHigh), { name: 'gpioset' });
    this.#holder = holder;
    void eachLine(holder.process.stdout, (line) => this.#answers.emit(line.endsWith('active') ? 'level' : 'banner'));
    void holder.ended.then((problem) => this.#holder === holder && this.wire.lost(problem ?? 'gpioset ended'));
    return holder;
  }

  /** Not `Promise.race` with `ended`, which would keep every write's promise for as long as the holder runs. */
  #unlessEnded({ process }: Child, answer: Promise<unknown>): Promise<void> {
    return new Promise((resolve, reject) => {
      const fail = (): void => reject(new Error('gpioset ended'));
      process.once('close', fail);
      void answer.then(() => {
        process.off('close', fail);
        resolve();
      });
    });
  }
}
