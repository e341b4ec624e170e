import { GATEWAY, nodeOf } from '../../../runtime/acl/address.ts';
import type { Failure } from '../../../runtime/acl/replies.ts';
import type { ErrorCode } from '../../../runtime/base/errors.ts';
import type { TravelLimits } from '../../../runtime/bundle/travel-limits.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { type Label, labelOf } from '../../../runtime/features/mobility/snapshot.ts';
import type { Cause } from '../../../runtime/features/mobility/steps.ts';
import type { Services } from '../../../runtime/host/services.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { Labels } from '../../../runtime/node/api/caller.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable, subkey } from '../../../runtime/store/table.ts';

export interface Move {
  readonly from: string;
  /** Null if the agent is ending. */
  readonly to: string | null;
  readonly cause: Cause;
  readonly deadline: number;
  /** The agent's place changes as `landing` begins. That commit is the move. */
  stage: 'preparing' | 'turning-back' | 'landing';
  /** The answers that the stage still needs, each as `MARK NODE`. */
  awaiting: string[];
  failure?: Failure;
  /** Set once the destination has said that it lacks the code. */
  code?: 'owed' | 'sent';
}

/** Who owns an agent and its copies, and how far they may go. */
export interface Journey {
  /** The name of the API token that posted it, or deployed the build that it runs. */
  readonly owner: string;
  /** That token's labels. The agent goes only to devices that have them. */
  readonly labels: Labels;
  /** The address of the agent that it descends from, or its own. */
  readonly family: string;
  readonly limits: TravelLimits;
  readonly expiresAt: number;
  hops: number;
}

export interface Traveller {
  readonly address: string;
  /** It was cloned, spawned or posted. */
  readonly isCopy: boolean;
  readonly parent: string | null;
  journey: Journey;
  /** The one node where it may be alive, and from which messages under its name are taken. */
  place: string;
  /** Rises with each attempt to move, so that an answer about an earlier attempt is ignored. */
  epoch: number;
  /** Its build and tag when it last departed. */
  label: Label | null;
  move: Move | null;
  ended: { readonly time: number; readonly reason: string } | null;
  /** How many entries have been written to its log. */
  logged: number;
  /** Until then it may be running where the gateway cannot see it, so no fresh one is installed. */
  missingUntil?: number;
  /** Its node was removed while it ran release 0.1.0, which goes on running visitors after that. */
  outlivesRemoval?: true;
  /** It is a copy that must end, because an operator has removed the agent that it descends from. */
  isOrphan?: true;
}

export interface LogEntry {
  readonly time: number;
  readonly epoch: number;
  readonly event: 'arrived' | 'failed' | 'ended';
  readonly cause: Cause | 'loss' | 'restore';
  readonly from: string;
  readonly to: string | null;
  /** Set if the agent did not get where it was going. */
  readonly code: ErrorCode | null;
  readonly reason: string | null;
}

const TRAVELLERS = defineTable<Traveller>('traveller', { codec: RECORD });
const LOG = defineTable<LogEntry>('travel-log');

const KEPT_ENTRIES = 200;
const KEPT_ENDED = 1000;
const KEPT_AT_HOME = 10_000;

/** Whether its mail must be routed by this record, and not by its address. */
export const isAway = ({ address, isCopy, place, move, ended }: Traveller): boolean =>
  !ended && (isCopy || move !== null || place !== nodeOf(address));

/** Whether its place is decided: it is neither missing, nor on a move that could still fail. */
export const hasPlace = ({ move, missingUntil }: Traveller): boolean =>
  missingUntil === undefined && (!move || move.stage === 'landing');

/** The one record of where each agent that has ever moved is. */
export class LocationRegistry {
  readonly #all: MemoryTable<Traveller>;
  readonly #away = new Map<string, Traveller>();
  /** Oldest first. */
  readonly #ended = new Set<Traveller>();
  readonly #atHome = new Set<Traveller>();
  readonly #missing = new Set<Traveller>();

  constructor(private readonly services: Services) {
    this.#all = new MemoryTable(services.journal, TRAVELLERS);
  }

  async restore(): Promise<void> {
    await this.#all.restore();
    for (const traveller of this.all.sort((a, b) => (a.ended?.time ?? 0) - (b.ended?.time ?? 0)))
      this.#index(traveller);
  }

  get all(): Traveller[] {
    return this.#all.values();
  }

  get away(): ReadonlyMap<string, Traveller> {
    return this.#away;
  }

  get missing(): Traveller[] {
    return [...this.#missing];
  }

  get(address: string): Traveller | undefined {
    return this.#all.get(address);
  }

  readonly placeOf = (address: string): string =>
    (this.#away.size > 0 && this.#away.get(address)?.place) || nodeOf(address);

  /** Whether an agent is on the move, or away on a node other than the gateway. */
  isAbroad(address: string): boolean {
    const traveller = this.#away.size > 0 ? this.#away.get(address) : undefined;
    return traveller !== undefined && (traveller.place !== GATEWAY || traveller.move !== null);
  }

  save(traveller: Traveller): void {
    this.#all.set(traveller.address, traveller);
    this.#index(traveller);
    const [oldest] = this.#ended;
    if (oldest && this.#ended.size > KEPT_ENDED) this.#erase(oldest);
    const [longestHome] = this.#atHome;
    if (longestHome && this.#atHome.size > KEPT_AT_HOME) this.#erase(longestHome);
  }

  /** Starts a record, replacing any that an ended agent of that name has left. */
  replace(traveller: Traveller): Traveller {
    const old = this.get(traveller.address);
    if (old) this.#erase(old);
    // The counters carry on, since answers about the old agent's moves may still come, and callers await the next entry.
    traveller.epoch = old?.epoch ?? 0;
    traveller.logged = old?.logged ?? 0;
    this.save(traveller);
    return traveller;
  }

  note(traveller: Traveller, entry: Omit<LogEntry, 'time' | 'epoch'>): void {
    const { journal, time } = this.services;
    const { address, epoch } = traveller;
    LOG.put(journal, subkey(address, traveller.logged), { time: time.now(), epoch, ...entry });
    if (traveller.logged >= KEPT_ENTRIES) LOG.delete(journal, subkey(address, traveller.logged - KEPT_ENTRIES));
    traveller.logged++;
    this.save(traveller);
  }

  entryOf(address: string, number: number): Promise<LogEntry | undefined> {
    return LOG.get(this.services.journal, subkey(address, number));
  }

  /** Oldest first. */
  async logOf(address: string): Promise<LogEntry[]> {
    const entries: LogEntry[] = [];
    await this.services.journal.settled();
    for await (const [, entry] of LOG.under(address).scan(this.services.journal)) entries.push(entry);
    return entries;
  }

  #index(traveller: Traveller): void {
    if (isAway(traveller)) this.#away.set(traveller.address, traveller);
    else this.#away.delete(traveller.address);
    if (traveller.ended) this.#ended.add(traveller);
    else this.#ended.delete(traveller);
    if (traveller.ended || isAway(traveller)) this.#atHome.delete(traveller);
    else this.#atHome.add(traveller);
    if (traveller.missingUntil === undefined) this.#missing.delete(traveller);
    else this.#missing.add(traveller);
  }

  #erase(traveller: Traveller): void {
    const { address, logged } = traveller;
    this.#ended.delete(traveller);
    this.#atHome.delete(traveller);
    this.#missing.delete(traveller);
    this.#all.delete(address);
    for (let number = Math.max(0, logged - KEPT_ENTRIES); number < logged; number++)
      LOG.delete(this.services.journal, subkey(address, number));
  }
}

/** What operators are told of an agent while it is missing. */
export function whyMissing({ address, place, ended, outlivesRemoval, missingUntil = 0 }: Traveller): string {
  const why = outlivesRemoval ? 'was removed, but runs release 0.1.0' : 'has not heard that it was removed';
  const cause = ended
    ? `${address} may still be running on ${place}, which ${why}`
    : `${address} is not where the gateway's backup had it, and no device has reported it yet`;
  return `${cause}. It is given up at ${new Date(missingUntil).toISOString()}, or when it is deployed again.`;
}

/** The status of an agent that has moved, from the label of its snapshot. */
export function statusFrom(name: string, { app, version, bundle, tag, stopped }: Label): AgentStatus {
  const healthy = { parked: false, onProbation: false, setback: null, slowed: false, problem: null };
  return { name, app, version, bundle: toHex(bundle), tag, phase: stopped ? 'stopped' : 'started', ...healthy };
}

export const labelFrom = (status: AgentStatus): Label => labelOf({ ...status, stopped: status.phase === 'stopped' });
