import type { ReadStream, WriteStream } from 'node:tty';
import type { Ui } from '../../runtime/features/ui/ui.ts';
import { Handheld } from './handheld.ts';
import { readKeys } from './keys.ts';
import type { Key } from './page.ts';
import { HAND_BACK, paintRows, placeCursor, repaint, type Size, TAKE_OVER } from './paint.ts';

/** A serial console does not know its size. */
const USUAL_SIZE: Size = { columns: 80, rows: 24 };

export interface Terminal {
  readonly input: ReadStream;
  readonly output: WriteStream;
  /** The latest lines of the log, oldest first. */
  log(): readonly string[];
  onQuit(): void;
}

/** Shows a handheld in a terminal, which it has to itself until it is closed or the process ends. */
export class TerminalScreen {
  readonly #handheld: Handheld;
  readonly #undo: (() => unknown)[];
  #painted: readonly string[] | undefined;
  #pending: NodeJS.Immediate | undefined;

  constructor(
    ui: Ui,
    private readonly terminal: Terminal,
  ) {
    const { input, output, onQuit } = terminal;
    this.#handheld = new Handheld(ui);
    const onRedraw = (): void => {
      this.#painted = undefined;
      this.refresh();
    };
    const onKey = (key: Key): void => {
      this.#handheld.press(key);
      this.refresh();
    };
    const close = (): void => this.close();
    // A terminal that has hung up fails every read and write.
    for (const stream of [input, output]) stream.on('error', onQuit);
    output.on('resize', onRedraw).write(TAKE_OVER);
    // The monitor runs before a crash is printed, which would otherwise vanish with the screen.
    process.on('exit', close).on('uncaughtExceptionMonitor', close);
    this.#undo = [
      readKeys(input, { onKey, onQuit, onRedraw }),
      ui.onChange(() => this.refresh()),
      () => clearImmediate(this.#pending),
      () => output.off('resize', onRedraw).write(HAND_BACK),
      () => process.off('exit', close).off('uncaughtExceptionMonitor', close),
    ];
    this.refresh();
  }

  /** Paints once, however many keys and changes come together. */
  refresh(): void {
    if (this.#undo.length > 0) this.#pending ??= setImmediate(() => this.#paint());
  }

  close(): void {
    for (const undo of this.#undo.splice(0)) undo();
  }

  #paint(): void {
    const { output, log } = this.terminal;
    const size = output.columns && output.rows ? output : USUAL_SIZE;
    const frame = this.#handheld.frame();
    const rows = paintRows(frame, log(), size);
    output.write(repaint(this.#painted, rows) + placeCursor(frame, size));
    this.#painted = rows;
    this.#pending = undefined;
  }
}
