import { expect, onTestFinished } from 'vitest';
import { role } from '../../device/drivers/kit/driver.ts';
import { Board } from '../../device/io/board.ts';
import { readConfig } from '../../device/io/config.ts';
import { systemClock } from '../../runtime/platform/node/system.ts';
import { HostRig } from './host-rig.ts';

/** The real inputs, outputs and calls on a virtual clock, over a driver whose other end is the test. */
export class Workbench {
  /** What reached each output, in order. */
  levels = {};
  wires = {};
  /** `read`, `write` and `call` for the ports that need their own. */
  ports = {};
  alerts = [];
  notices = [];

  constructor(sections, first = {}) {
    const named = (entries) =>
      Object.entries(entries).map(([name, settings]) => [name, { driver: 'bench', name, ...settings }]);
    this.first = first;
    this.fields = Object.fromEntries(
      Object.entries(sections).map(([section, entries]) => [section, Object.fromEntries(named(entries))]),
    );
  }

  /** Starts a node on it, and installs each bundle. */
  async host(bundles = [], options = {}) {
    this.rig = await HostRig.with(bundles, { ...options, openDrivers: (clock) => this.open(clock) });
    return this.rig;
  }

  async open(clock) {
    const either = role({ settings: { name: String }, open: ({ name }, wire) => this.#port(name, wire) });
    const bench = { input: either, output: either, call: either };
    const config = await readConfig({ fields: this.fields, folder: '.' }, { bench });
    const news = { alert: (text) => this.alerts.push(text), notice: (text) => this.notices.push(text) };
    this.board = new Board(config, clock, news);
    await clock.until(this.board.open());
    return this.board;
  }

  /** The levels of an output, without repeats. */
  changes(name) {
    return this.levels[name].filter((level, index, all) => index === 0 || level !== all[index - 1]);
  }

  async set(name, value) {
    this.wires[name].sample(value);
    await this.rig.advance(0);
  }

  #port(name, wire) {
    this.wires[name] = wire;
    this.levels[name] ??= [];
    if (name in this.first) wire.sample(this.first[name]);
    return { write: (value) => void this.levels[name].push(value), ...this.ports[name] };
  }
}

/** Real drivers in real time, closed when the test ends. */
export async function openBoard(fields, folder = '.') {
  const alerts = [];
  const news = { alert: (text) => alerts.push(text), notice: () => undefined };
  const board = new Board(await readConfig({ fields, folder }), systemClock, news);
  onTestFinished(() => board.close());
  await board.open();
  const shown = (name) => {
    const { value, problem } = board.describe().find((point) => point.name === name);
    return problem ?? value;
  };
  /** Waits for a value, or for a problem that fits a pattern. */
  const shows = (name, wanted) =>
    expect.poll(() => shown(name)).toEqual(wanted instanceof RegExp ? expect.stringMatching(wanted) : wanted);
  return { board, alerts, shown, shows };
}
