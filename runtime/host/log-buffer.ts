import { Emitter } from '../base/emitter.ts';
import { MiB } from '../base/units.ts';
import type { NodeTime } from './time.ts';

export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export type LogLine = {
  /** Rises by one for each line since the node started. */
  readonly number: number;
  readonly time: number;
  readonly agent: string;
  /** The bundle whose lines a stack trace in `text` refers to, if there is one. */
  readonly bundle: string;
  readonly level: LogLevel;
  readonly text: string;
};

const KEPT_LINES = 200;
const KEPT_CHARACTERS = 2 * MiB;
const LINE_OVERHEAD = 64;
const BURST = 2000;
const LINES_A_SECOND = 100;
const DROPPED = 'older lines were dropped here: a node keeps only its latest.';
/** How many agents whose lines have all been dropped keep a warning that says so. */
const KEPT_NOTICES = 1000;

interface AgentLog {
  readonly lines: LogLine[];
  /** The latest line that was dropped to make room. */
  dropped?: Pick<LogLine, 'number' | 'time' | 'agent'>;
  allowance: number;
  refilledAt: number;
}

/** Recent log lines, in RAM only. Each agent has its own rate limit and its own lines, so a flood costs no other agent. */
export class LogBuffer {
  readonly added = new Emitter<[line: LogLine]>();
  readonly #logs = new Map<string, AgentLog>();
  #count = 0;
  #characters = 0;

  constructor(private readonly time: NodeTime) {}

  add(agent: string, level: LogLevel, text: string, bundle = ''): void {
    const time = this.time.now();
    const log = this.#logs.get(agent) ?? { lines: [], allowance: BURST, refilledAt: time };
    this.#logs.set(agent, log);
    // The date can be set back, which must not silence an agent until it has caught up.
    const refill = (Math.abs(time - log.refilledAt) * LINES_A_SECOND) / 1000;
    if (refill >= LINES_A_SECOND)
      Object.assign(log, { allowance: Math.min(BURST, log.allowance + refill), refilledAt: time });
    if (log.allowance < 0) return;
    const isOverQuota = --log.allowance < 0;
    const notice = `quota: more than ${LINES_A_SECOND} log lines a second. Some are being dropped.`;
    const line: LogLine = isOverQuota
      ? { number: ++this.#count, time, agent, bundle, level: 'warn', text: notice }
      : { number: ++this.#count, time, agent, bundle, level, text };
    this.#keep(log, line);
    this.added.emit(line);
  }

  /** The lines after a given one, oldest first. A warning stands for those that are no longer kept. */
  read(after: number, agent?: string): LogLine[] {
    const logs = agent === undefined ? [...this.#logs.values()] : [this.#logs.get(agent)];
    // A number above the count is from before this node restarted.
    const first = after > this.#count ? 0 : after;
    const lines = logs.flatMap((log) => (log ? linesOf(log) : [])).filter(({ number }) => number > first);
    return lines.sort((a, b) => a.number - b.number);
  }

  #keep(log: AgentLog, line: LogLine): void {
    this.#characters += LINE_OVERHEAD + line.text.length;
    if (log.lines.push(line) > KEPT_LINES) this.#drop(log, 1);
    if (this.#characters <= KEPT_CHARACTERS) return;
    const emptied: string[] = [];
    for (const [agent, oldest] of this.#logs) {
      if (this.#characters <= KEPT_CHARACTERS * 0.75) break;
      this.#drop(oldest, oldest.lines.length);
      emptied.push(agent);
    }
    for (const agent of emptied.slice(0, -KEPT_NOTICES)) this.#logs.delete(agent);
  }

  #drop(log: AgentLog, count: number): void {
    for (const { number, time, agent, text } of log.lines.splice(0, count)) {
      this.#characters -= LINE_OVERHEAD + text.length;
      log.dropped = { number, time, agent };
    }
  }
}

const linesOf = ({ dropped, lines }: AgentLog): LogLine[] =>
  dropped ? [{ ...dropped, bundle: '', level: 'warn', text: DROPPED }, ...lines] : lines;
