import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Value } from '../../runtime/encoding/value.ts';
import { KiB } from '../../runtime/units.ts';
import { type Driver, type Port, role, type Wire } from '../io/driver.ts';
import { oneOf, optional, orElse, textLike, whole } from '../io/settings.ts';
import { Child } from './child.ts';
import { BIASES, installedTools, type Pin, type Tools } from './libgpiod.ts';
import { eachLine } from './text-lines.ts';
import { parseNumber } from './text-values.ts';

/** Version 1 says nothing when it has the line, but ends at once if it cannot have it. */
const TIME_TO_FAIL = 25;

const PIN = {
  chip: orElse('gpiochip0', textLike(/^[\w/][\w/.-]*$/, 'a chip such as "gpiochip0"')),
  line: whole(0, 65_535),
};

export const gpio: Driver = {
  input: role<Pin>({
    settings: { ...PIN, bias: optional(oneOf(BIASES)) },
    defaults: { debounce: '10ms' },
    open: watch,
    simulate: () => ({ read: () => false }),
  }),
  output: role({
    settings: PIN,
    takes: 'switch',
    open: async (pin, wire) => new HeldLine(await installedTools(), pin, wire),
  }),
};

async function watch(pin: Pin, wire: Wire): Promise<Port> {
  const tools = await installedTools();
  const level = parseNumber(await new Child(tools.get(pin)).output(KiB));
  const watcher = new Child(tools.watch(pin));
  wire.sample(level === 1);
  void eachLine(watcher.process.stdout, (edge) => wire.sample(edge === '1'));
  void watcher.ended.then((problem) => wire.lost(problem ?? 'gpiomon ended'));
  return { close: () => watcher.kill() };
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
    await this.#unlessEnded(holder, tools.hasBanner ? once(this.#answers, 'banner') : delay(TIME_TO_FAIL));
  }

  /** Ending its input lets a holder that has only just started set the level first. */
  async close(): Promise<void> {
    const holder = this.#holder;
    this.#holder = undefined;
    if (!holder || !this.tools.endsWithInput) return holder?.kill();
    holder.process.stdin.end();
    const problem = await holder.ended;
    if (problem) throw new Error(problem);
  }

  #hold(isHigh: boolean): Child {
    const holder = new Child(this.tools.hold(this.pin, isHigh));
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
