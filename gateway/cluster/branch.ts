import { Alarm } from '../../runtime/base/clock.ts';
import { messageOf } from '../../runtime/base/errors.ts';
import { keepLatest } from '../../runtime/base/keep-latest.ts';
import { toHex } from '../../runtime/encoding/bytes.ts';
import { Assemblies } from '../../runtime/link/assemblies.ts';
import { type Hello, helloToItem, type Refusal } from '../../runtime/link/greetings.ts';
import type { KeyPair } from '../../runtime/link/noise.ts';
import { type AcceptorEvents, type AcceptorMachine, SessionAcceptor } from '../core/sessions/acceptor.ts';
import type { Admission, Connection, Ending } from '../core/sessions/connection.ts';
import {
  BatchReader,
  type Grant,
  type RelayStore,
  type SessionInfo,
  TO_BRANCH,
  type ToBranch,
} from '../features/cluster/relay.ts';
import { SingleFlight } from '../features/cluster/single-flight.ts';
import { BranchChannel, NO_STORAGE } from './branch-channel.ts';
import { BranchJournal } from './branch-journal.ts';
import { LEASE_MILLISECONDS } from './membership.ts';

export interface BranchOptions {
  /** Differs for each start. */
  readonly id: string;
  readonly own: KeyPair;
  readonly store: RelayStore;
  /** The lead's time, which deadlines are set in. */
  now(): number;
  notice(text: string): void;
}

interface PendingHello {
  readonly key: Uint8Array;
  readonly hello: Hello;
  answer(verdict: Admission | Refusal): void;
}

interface Session {
  readonly connection: Connection;
  /** Set once the lead has granted the session. */
  channel?: BranchChannel;
}

const MAX_PENDING_HELLOS = 20_000;
const MAX_KEPT_ASSEMBLIES = 64;
const ROWS_AT_A_TIME = 256;
const REPORT_TRAFFIC_EVERY = 5000;

/**
 * The part of each gateway that holds sessions with the devices that it owns. It stores and acknowledges their
 * messages by itself, so they go on while the lead is away, and it sends them what the lead passes on.
 */
export class Branch implements AcceptorEvents {
  readonly acceptor: SessionAcceptor;
  readonly journal: BranchJournal;
  readonly #hellos = new Map<number, PendingHello>();
  readonly #sessions = new Map<number, Session>();
  readonly #numbers = new WeakMap<Connection, number>();
  /** Parts of large messages whose connection ended, kept so that the next one can resume them. */
  readonly #assemblies = new Map<string, Assemblies>();
  readonly #reads = new SingleFlight(
    () => this.#collect(),
    (error) => this.notice(`cannot take in what the lead has stored: ${messageOf(error)}`),
  );
  readonly #reader: BatchReader<ToBranch>;
  readonly #traffic: Alarm;
  #count = 0;
  /** The time that the lead sent after its clock was set. It is used until the lead's lease shows the change. */
  #leadsClock: { readonly time: number; readonly heardAt: number } | undefined;

  constructor(
    private readonly machine: AcceptorMachine,
    private readonly options: BranchOptions,
  ) {
    this.acceptor = new SessionAcceptor(machine, options.own, this);
    this.journal = new BranchJournal(options.store, options.id, machine.clock);
    this.#reader = new BatchReader(machine.clock);
    this.#traffic = new Alarm(machine.clock, () => this.#reportTraffic());
    this.#traffic.set(REPORT_TRAFFIC_EVERY);
  }

  /** Reads the rows that the lead has written. */
  collect(): void {
    this.#reads.ask();
  }

  /** Called at each heartbeat, since notifications can be lost. */
  review(): void {
    this.collect();
    this.journal.review();
  }

  admit(key: Uint8Array, hello: Hello, answer: PendingHello['answer']): void {
    if (this.journal.trouble || !this.journal.hasRoom) return;
    this.#askLead({ key, hello, answer });
    keepLatest(this.#hellos, MAX_PENDING_HELLOS);
  }

  connect(connection: Connection): void {
    const number = this.#count++;
    this.#sessions.set(number, { connection });
    this.#numbers.set(connection, number);
    this.journal.post({ kind: 'claim', ...infoOf(connection, number) });
  }

  onEnd(connection: Connection, cause: Ending): void {
    const number = this.#numbers.get(connection) as number;
    const assemblies = this.#sessions.get(number)?.channel?.assemblies;
    if (assemblies && !assemblies.isEmpty)
      keepLatest(this.#assemblies.set(connection.offer.device, assemblies), MAX_KEPT_ASSEMBLIES);
    this.#sessions.delete(number);
    if (cause === 'lost') this.journal.post({ kind: 'gone', call: number });
  }

  now(): number {
    const told = this.#leadsClock;
    const since = told ? this.machine.clock.monotonic() - told.heardAt : Number.POSITIVE_INFINITY;
    return Math.round(told && since < LEASE_MILLISECONDS ? told.time + since : this.options.now());
  }

  readonly notice = (text: string): void => this.options.notice(text);

  close(): void {
    this.#traffic.clear();
    this.acceptor.close();
    // Nothing is lost if the last commit fails: devices keep what has not been acknowledged.
    this.journal.close().catch(() => undefined);
  }

  #askLead(pending: PendingHello): void {
    const number = this.#count++;
    this.#hellos.set(number, pending);
    this.journal.post({ kind: 'hello', question: number, key: pending.key, hello: helloToItem(pending.hello) });
  }

  /** A row that could not be deleted is read again, which does no harm. */
  async #collect(): Promise<boolean> {
    const { store, id } = this.options;
    const rows = await store.range(TO_BRANCH.under(id).prefix, ROWS_AT_A_TIME).catch(() => []);
    if (rows.length === 0) return true;
    for (const [, batch] of rows) await this.#reader.read(batch, (event) => this.#handle(event));
    const isDeleted = await store.delete(rows.map(([key]) => key)).then(
      () => true,
      () => false,
    );
    if (isDeleted && rows.length === ROWS_AT_A_TIME) this.collect();
    return true;
  }

  #handle(event: ToBranch): void {
    if (event.kind === 'roll-call') this.#listSessions();
    else if (event.kind === 'clock') {
      this.#leadsClock = { time: event.time, heardAt: this.machine.clock.monotonic() };
      this.acceptor.followClockStep();
    } else if (event.kind === 'verdict') {
      this.#hellos.get(event.question)?.answer(event.verdict);
      this.#hellos.delete(event.question);
    } else this.#handleSessionEvent(event);
  }

  #handleSessionEvent(event: ToBranch & { readonly call: number }): void {
    const session = this.#sessions.get(event.call);
    if (event.kind === 'end') session?.connection.end(event.cause);
    else if (!session) this.journal.post({ kind: 'gone', call: event.call });
    else if (event.kind === 'grant') session.channel ??= this.#begin(session.connection, event.call, event);
    else if (event.kind === 'cargo') session.channel?.outbox.fill(event.firsts, event.records);
    else if (event.kind === 'taken') session.channel?.skip(event.taken);
    else session.connection.nudge();
  }

  #begin(connection: Connection, number: number, grant: Grant): BranchChannel {
    const { device } = connection.offer;
    const assemblies = this.#assemblies.get(device) ?? new Assemblies(NO_STORAGE, grant.name);
    this.#assemblies.delete(device);
    const channel = new BranchChannel(number, connection, grant, assemblies, this.journal, this.notice);
    connection.begin(channel);
    return channel;
  }

  /** Tells a new lead of each session, and repeats the hellos that its predecessor left unanswered. */
  #listSessions(): void {
    for (const [number, { connection, channel }] of this.#sessions) {
      const silentFor = this.machine.clock.monotonic() - connection.lastHeardAt;
      if (channel) this.journal.post({ kind: 'present', silentFor, ...infoOf(connection, number) }, channel.ownership);
      else connection.end('lost');
      channel?.reportTroubles();
    }
    const latest = new Map([...this.#hellos.values()].map((pending) => [toHex(pending.key), pending]));
    this.#hellos.clear();
    for (const pending of latest.values()) this.#askLead(pending);
  }

  #reportTraffic(): void {
    const { acceptor, journal } = this;
    this.#traffic.set(REPORT_TRAFFIC_EVERY);
    if (journal.trouble || !journal.hasRoom) return;
    const now = this.machine.clock.monotonic();
    const calls = [...this.#sessions.values()].flatMap(({ channel }) => channel?.takeTraffic(now) ?? []);
    if (calls.length + acceptor.dropped > 0) journal.post({ kind: 'traffic', calls, dropped: acceptor.dropped });
    acceptor.dropped = 0;
  }
}

function infoOf({ offer: { device, hello, admission }, link }: Connection, call: number): SessionInfo {
  return { call, device, hello: helloToItem(hello), admission, link };
}
