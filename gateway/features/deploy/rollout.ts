import type { ValueObject } from '../../../runtime/encoding/value.ts';
import { type Setback, tellsOfLostBundle } from '../../../runtime/host/deployment.ts';
import type { Labels } from '../../../runtime/node/api/caller.ts';
import type { Journal } from '../../../runtime/store/journal.ts';
import { defineTable, subkey } from '../../../runtime/store/table.ts';
import { type Labelled, type Selector, selects } from '../../core/devices/labels.ts';
import { configMarkOf, readTag } from './tags.ts';

export type Install = {
  readonly bundle: string;
  readonly app: string;
  readonly version: string;
  /** Null keeps what an earlier rollout set. */
  readonly config: ValueObject | null;
  readonly pinned: boolean | null;
  /** In milliseconds. */
  readonly probation: number;
  readonly swapOut: string | null;
  /** Signed rollback orders, each with the bundle that it leaves. */
  readonly rollbacks: readonly { readonly from: string; readonly order: Uint8Array }[];
};

/** What an operator asked for. */
export type Intent = {
  readonly agent: string;
  /** The selector as it was typed, and as narrowed to what its caller may touch. */
  readonly to: string;
  readonly selector: Selector;
  /** Null for a removal. */
  readonly install: Install | null;
  /** How many devices may have it by the end of each wave. After the last, any may. */
  readonly waves: readonly number[];
  /** With more failures than this, it halts. */
  readonly maxFailures: number | null;
  readonly by: string;
  /** The labels that its caller was limited to, which hold for wherever the agent travels. */
  readonly scope: Labels;
  readonly auditEntry: number;
};

export const REMOVAL = { install: null, waves: [], maxFailures: null } as const;

/** A `complete` rollout still serves devices that join later. */
export type RolloutState = 'running' | 'complete' | 'paused' | 'halted' | 'aborted';

export type RolloutRecord = Intent & {
  readonly id: number;
  readonly startedAt: number;
  readonly state: RolloutState;
  /** How many waves have passed. */
  readonly wave: number;
  /** How many devices it had reached when the present wave began. */
  readonly reachedBeforeWave: number;
  /** Why the gateway paused it, if no operator did. */
  readonly pausedBecause?: string | null;
};

/**
 * `due` is for removals alone, which touch only the devices that they selected when they began. `superseded` means that
 * the device has had a later change, which the gateway lost when it was restored from a backup.
 */
export type Outcome = {
  readonly status: 'due' | 'sending' | 'probation' | 'done' | 'failed' | 'superseded';
  readonly reason: string | null;
  /** The size of the transfer. */
  readonly bytes: number;
  /** The wave that reached it, counted from 1. Release 0.1.0 did not record it, and the present wave is then assumed. */
  readonly wave?: number;
  /** It was done there once. If it is being sent again, the device has lost it. */
  readonly wasDone?: boolean;
};

export const ROLLOUTS = defineTable<RolloutRecord>('rollout', { keptTwice: true });
/** Keyed by rollout and device. */
export const OUTCOMES = defineTable<Outcome>('rollout-outcome', { keptTwice: true });

/** One change to what some devices should run, and how it has gone on each. */
export class Rollout {
  /** Empty if it sets no config. */
  readonly configMark: string;
  /** Rises with each change, so that a watcher can wait for the next. */
  revision = 0;
  readonly #outcomes = new Map<string, Outcome>();
  #failures = 0;
  #superseded = 0;

  constructor(
    private readonly journal: Journal,
    public record: RolloutRecord,
    private readonly onChange: (rollout: Rollout) => void,
  ) {
    this.configMark = record.install?.config ? configMarkOf(record.id, record.install.config) : '';
  }

  get outcomes(): ReadonlyMap<string, Outcome> {
    return this.#outcomes;
  }

  get id(): number {
    return this.record.id;
  }

  get isLive(): boolean {
    return this.record.state === 'running' || this.record.state === 'complete';
  }

  /** Whether any device that it selects may have it. */
  get isOpen(): boolean {
    return this.isLive && this.record.wave >= this.record.waves.length;
  }

  /** Whether it is under way, with waves still to come. */
  get isStaged(): boolean {
    return this.isLive && !this.isOpen;
  }

  get failures(): number {
    return this.#failures;
  }

  get superseded(): number {
    return this.#superseded;
  }

  /** How many places in its waves are taken. */
  get reached(): number {
    return this.#outcomes.size - this.#superseded;
  }

  /** How many more devices the present wave may reach. */
  get placesInWave(): number {
    return (this.record.waves[this.record.wave] ?? Number.POSITIVE_INFINITY) - this.reached;
  }

  /** A wave's places go to whichever devices can be reached first. */
  includes(target: Labelled): boolean {
    if (!selects(this.record.selector, target)) return false;
    const status = this.statusOn(target);
    if (status) return status !== 'due' || this.isLive;
    return this.isLive && this.placesInWave > 0;
  }

  /**
   * Whether a change that was lost in a restore has replaced this rollout, and all earlier ones, on a node. While the
   * rollout is stopped, that is assumed for the nodes that it has not reached too.
   */
  isOutdatedOn(target: Labelled): boolean {
    const status = this.statusOn(target);
    if (status) return status === 'superseded';
    return this.#superseded > 0 && !this.isLive && selects(this.record.selector, target);
  }

  /** The version counts too, since a gateway that was restored may use an id again. A lost bundle is the disk's fault, not the rollout's. */
  hasCaused({ tag, version, reason }: Setback): boolean {
    return readTag(tag).rollout === this.id && version === this.record.install?.version && !tellsOfLostBundle(reason);
  }

  statusOn({ name }: Labelled): Outcome['status'] | undefined {
    return this.outcomes.get(name)?.status;
  }

  owesRemovalTo(target: Labelled): boolean {
    const status = this.statusOn(target);
    return !this.record.install && (status === 'due' || status === 'sending');
  }

  /** Sets an outcome without storing it. */
  remember(device: string, outcome: Outcome | undefined): void {
    const changeIn = (status: Outcome['status']): number =>
      Number(outcome?.status === status) - Number(this.#outcomes.get(device)?.status === status);
    this.#failures += changeIn('failed');
    this.#superseded += changeIn('superseded');
    if (outcome) this.#outcomes.set(device, outcome);
    else this.#outcomes.delete(device);
  }

  note(device: string, status: Outcome['status'], details: Partial<Outcome> = {}): void {
    const old = this.outcomes.get(device);
    if (old?.status === 'superseded' || (old?.status === status && details.bytes === undefined)) return;
    const known = old ?? { bytes: 0, wave: this.record.wave + 1 };
    const outcome = { ...known, ...(old?.status === 'done' && { wasDone: true }), reason: null, ...details, status };
    this.remember(device, outcome);
    OUTCOMES.put(this.journal, subkey(this.id, device), outcome);
    this.touch();
    if (status === 'failed') this.haltIfFailing();
  }

  pause(because: string | null = null): void {
    this.update({ state: 'paused', pausedBecause: because });
    this.haltIfFailing();
  }

  /** A paused rollout halts too, so that resuming it cannot skip the failures that came during the pause. */
  haltIfFailing(): void {
    const { state, maxFailures } = this.record;
    const isFailing = maxFailures !== null && this.#failures > maxFailures;
    if (isFailing && (state === 'running' || state === 'paused')) this.update({ state: 'halted' });
  }

  forget(device: string): void {
    if (!this.outcomes.has(device)) return;
    this.remember(device, undefined);
    OUTCOMES.delete(this.journal, subkey(this.id, device));
    this.touch();
  }

  update(changes: Partial<RolloutRecord>): void {
    this.record = { ...this.record, ...changes };
    ROLLOUTS.put(this.journal, this.id, this.record);
    this.touch();
  }

  touch(): void {
    this.revision++;
    this.onChange(this);
  }

  erase(): void {
    for (const device of this.outcomes.keys()) OUTCOMES.delete(this.journal, subkey(this.id, device));
    ROLLOUTS.delete(this.journal, this.id);
  }
}
