import { spawnSync } from 'node:child_process';
import type { TerminalScreen } from '../../device/screen/terminal-screen.ts';
import { refuse } from '../../runtime/base/errors.ts';
import type { Ui } from '../../runtime/features/ui/ui.ts';
import type { ProfileChoice } from '../options/common.ts';
import { remark } from '../terminal/output.ts';

const KEPT_LOG_LINES = 1000;

export const SCREEN_OPTION = ['--screen', 'show its forms in this terminal (default: for one palm)'] as const;
export const NO_SCREEN_OPTION = ['--no-screen', 'print only its log'] as const;

export interface DisplayOptions {
  readonly screen?: boolean;
  readonly profile: ProfileChoice;
  /** How many devices there are. */
  readonly count?: number;
}

/** What `midge device` and `midge sim` show: a log, and perhaps a handheld's screen above it. */
export class Display {
  readonly #wantsScreen: boolean;
  readonly #held: string[] = [];
  #screen: TerminalScreen | undefined;

  constructor({ screen, profile, count = 1 }: DisplayOptions) {
    const isTerminal = Boolean(process.stdin.isTTY && process.stdout.isTTY) && process.env.TERM !== 'dumb';
    if (screen && count > 1) refuse('--screen shows one device. Leave --count out.');
    if (screen && !isTerminal) {
      refuse('--screen needs a terminal for its input and output. Over ssh, add -t.');
    }
    this.#wantsScreen = screen ?? (profile === 'palm' && count === 1 && isTerminal && isInForeground());
  }

  /** A log that goes to a file is written at once. One that shares the terminal waits for the screen to close. */
  log(text: string): void {
    if (!this.#screen || !process.stderr.isTTY) {
      remark(text);
      return;
    }
    this.#held.push(...text.split('\n'));
    this.#held.splice(0, this.#held.length - KEPT_LOG_LINES);
    this.#screen.refresh();
  }

  async open(ui: Ui, onQuit: () => void): Promise<void> {
    if (!this.#wantsScreen) return;
    const { TerminalScreen } = await import('../../device/screen/terminal-screen.ts');
    this.#screen = new TerminalScreen(ui, {
      input: process.stdin,
      output: process.stdout,
      log: () => this.#held,
      onQuit,
    });
  }

  close(): void {
    this.#screen?.close();
    this.#screen = undefined;
    for (const line of this.#held.splice(0)) remark(line);
  }
}

/** The shell suspends a job started with `&` as soon as it takes the keyboard. */
function isInForeground(): boolean {
  const { stdout } = spawnSync('ps', ['-o', 'stat=', '-p', String(process.pid)], { encoding: 'utf8' });
  return !stdout || stdout.includes('+');
}
