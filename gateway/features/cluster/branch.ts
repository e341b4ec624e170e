import { Alarm } from '../../../runtime/base/clock.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import { keepLatest } from '../../../runtime/base/keep-latest.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import type { Assemblies } from '../../../runtime/link/assemblies.ts';
import { type Hello, helloToItem, type Refusal } from '../../../runtime/link/greetings.ts';
import type { KeyPair } from '../../../runtime/link/noise.ts';
import { type AcceptorMachine, type Reception, SessionAcceptor } from '../../core/sessions/acceptor.ts';
import type { Admission, Connection, Ending } from '../../core/sessions/connection.ts';
import { BranchLine, unsavedAssemblies } from './branch-line.ts';
import { LEASE_MILLISECONDS } from './membership.ts';
import { NoteReader } from './note-reader.ts';
import { type CallNote, type Grant, type RelayStore, TO_BRANCH, type ToBranch } from './relay.ts';
import { SingleFlight } from './single-flight.ts';
import { Spool } from './spool.ts';

export interface BranchOptions {
  /** Differs for each start. */
  readonly id: string;
  readonly own: KeyPair;
  readonly store: RelayStore;
  /** The lead's time, which deadlines are set in. */
  now(): number;
  notice(text: string): void;
}

interface Question {
  readonly key: Uint8Array;
  readonly hello: Hello;
  answer(verdict: Admission | Refusal): void;
}

interface Held {
  readonly call: Connection;
  /** Once the lead has granted it. */
  line?: BranchLine;
}

const MOST_QUESTIONS = 20_000;
const MOST_CUT_SHORT = 64;
const ROWS_AT_A_TIME = 256;
const REPORT_TRAFFIC_EVERY = 5000;

/**
 * The part of each gateway that holds sessions with the devices that it owns. It stores and acknowledges their
 * messages by itself, so they go on while the lead is away, and it sends them what the lead passes on.
 */
export class Branch implements Reception {
  readonly switchboard: SessionAcceptor;
  readonly spool: Spool;
  readonly #questions = new Map<number, Question>();
  readonly #held = new Map<number, Held>();
  readonly #numbers = new WeakMap<Connection, number>();
  /** Large messages that were cut short by the end of a call, so that they can resume. */
  readonly #assemblies = new Map<string, Assemblies>();
  readonly #rounds = new SingleFlight(
    () => this.#collect(),
    (error) => this.notice(`cannot take in what the lead has stored: ${messageOf(error)}`),
  );
  readonly #notes: NoteReader<ToBranch>;
  readonly #traffic: Alarm;
  #count = 0;
  /** What the lead said after a step of its clock, which its lease takes a moment to show. */
  #leadsClock: { readonly time: number; readonly heardAt: number } | undefined;
  #onClockStep: () => void = () => undefined;

  constructor(
    private readonly machine: AcceptorMachine,
    private readonly options: BranchOptions,
  ) {
    this.switchboard = new SessionAcceptor(machine, options.own, this);
    this.spool = new Spool(options.store, options.id, machine.clock);
    this.#notes = new NoteReader(machine.clock);
    this.#traffic = new Alarm(machine.clock, () => this.#reportTraffic());
    this.#traffic.set(REPORT_TRAFFIC_EVERY);
  }

  /** The lead has written something. */
  collect(): void {
    this.#rounds.ask();
  }

  /** Call this now and then, since word of new rows can be lost. */
  review(): void {
    this.collect();
    this.spool.review();
  }

  admit(key: Uint8Array, hello: Hello, answer: Question['answer']): void {
    if (this.spool.trouble || !this.spool.hasRoom) return;
    this.#ask({ key, hello, answer });
    keepLatest(this.#questions, MOST_QUESTIONS);
  }

  connect(call: Connection): void {
    const number = this.#count++;
    this.#held.set(number, { call });
    this.#numbers.set(call, number);
    this.spool.post({ kind: 'claim', ...noteOn(call, number) });
  }

  onEnd(call: Connection, cause: Ending): void {
    const number = this.#numbers.get(call) as number;
    this.#keepAssemblies(call.offer.device, this.#held.get(number)?.line?.assemblies);
    this.#held.delete(number);
    if (cause === 'lost') this.spool.post({ kind: 'gone', call: number });
  }

  now(): number {
    const told = this.#leadsClock;
    const since = told ? this.machine.clock.monotonic() - told.heardAt : Number.POSITIVE_INFINITY;
    return Math.round(told && since < LEASE_MILLISECONDS ? told.time + since : this.options.now());
  }

  onClockStep(listener: () => void): void {
    this.#onClockStep = listener;
  }

  readonly notice = (text: string): void => this.options.notice(text);

  close(): void {
    this.#traffic.clear();
    this.switchboard.close();
    this.spool.close();
  }

  #ask(question: Question): void {
    const number = this.#count++;
    this.#questions.set(number, question);
    this.spool.post({ kind: 'hello', question: number, key: question.key, hello: helloToItem(question.hello) });
  }

  /** A row that could not be deleted is read again, which does no harm. */
  async #collect(): Promise<boolean> {
    const { store, id } = this.options;
    const rows = await store.range(`${TO_BRANCH}${id}/`, ROWS_AT_A_TIME).catch(() => []);
    if (rows.length === 0) return true;
    for (const row of rows) await this.#notes.read(row, (note) => this.#hear(note));
    const isDeleted = await store.delete(rows.map(([key]) => key)).then(
      () => true,
      () => false,
    );
    if (isDeleted && rows.length === ROWS_AT_A_TIME) this.collect();
    return true;
  }

  #hear(note: ToBranch): void {
    if (note.kind === 'roll-call') this.#answerRollCall();
    else if (note.kind === 'clock') {
      this.#leadsClock = { time: note.time, heardAt: this.machine.clock.monotonic() };
      this.#onClockStep();
    } else if (note.kind === 'verdict') {
      this.#questions.get(note.question)?.answer(note.verdict);
      this.#questions.delete(note.question);
    } else this.#hearOfCall(note);
  }

  #hearOfCall(note: ToBranch & { readonly call: number }): void {
    const held = this.#held.get(note.call);
    if (note.kind === 'end') held?.call.end(note.cause);
    else if (!held) this.spool.post({ kind: 'gone', call: note.call });
    else if (note.kind === 'grant') held.line ??= this.#begin(held.call, note.call, note);
    else if (note.kind === 'cargo') held.line?.outbox.fill(note.firsts, note.records);
    else if (note.kind === 'taken') held.line?.skip(note.taken);
    else held.call.nudge();
  }

  #begin(call: Connection, number: number, grant: Grant): BranchLine {
    const { device } = call.offer;
    const assemblies = this.#assemblies.get(device) ?? unsavedAssemblies(grant.name);
    this.#assemblies.delete(device);
    const line = new BranchLine(number, call, grant, assemblies, this.spool, this.notice);
    call.begin(line);
    return line;
  }

  #keepAssemblies(device: string, assemblies: Assemblies | undefined): void {
    if (!assemblies || assemblies.isEmpty) return;
    keepLatest(this.#assemblies.set(device, assemblies), MOST_CUT_SHORT);
  }

  /** Whatever an earlier lead was asked, this one has not heard. */
  #answerRollCall(): void {
    for (const [number, { call, line }] of this.#held) {
      const silentFor = this.machine.clock.monotonic() - call.lastHeardAt;
      if (line) this.spool.post({ kind: 'present', silentFor, ...noteOn(call, number) }, line.holding);
      else call.end('lost');
      line?.reportTroubles();
    }
    const latest = new Map([...this.#questions.values()].map((question) => [toHex(question.key), question]));
    this.#questions.clear();
    for (const question of latest.values()) this.#ask(question);
  }

  #reportTraffic(): void {
    const { switchboard, spool } = this;
    this.#traffic.set(REPORT_TRAFFIC_EVERY);
    if (spool.trouble || !spool.hasRoom) return;
    const now = this.machine.clock.monotonic();
    const calls = [...this.#held.values()].flatMap(({ line }) => line?.takeTraffic(now) ?? []);
    if (calls.length + switchboard.dropped > 0) spool.post({ kind: 'traffic', calls, dropped: switchboard.dropped });
    switchboard.dropped = 0;
  }
}

function noteOn({ offer: { device, hello, admission }, link }: Connection, call: number): CallNote {
  return { call, device, hello: helloToItem(hello), admission, link };
}
