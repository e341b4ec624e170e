import { decodeStored } from '../../runtime/encoding/cbor.ts';
import type { Services } from '../../runtime/host/services.ts';
import { fromSortable } from '../../runtime/store/store.ts';
import { covers, type Selector } from '../labels.ts';
import { type Intent, type Outcome, Rollout, type RolloutRecord } from './rollout.ts';

/** For each agent, this many stay as history even when they decide nothing any more. */
const KEPT = 20;
const ANY = '';

/** All rollouts, which together say what each device should run. */
export class Rollouts {
  readonly #byId = new Map<number, Rollout>();
  /** Newest first. */
  readonly #byAgent = new Map<string, Rollout[]>();
  #lastId = 0;

  constructor(
    private readonly services: Services,
    private readonly onChange: (rollout: Rollout) => void,
  ) {}

  async restore(): Promise<void> {
    const { journal } = this.services;
    for await (const [, bytes] of journal.scan('rollout/')) this.#index(decodeStored<RolloutRecord>(bytes));
    for await (const [key, bytes] of journal.scan('rollout-outcome/')) {
      const [id = '', device = ''] = key.split('/');
      this.get(fromSortable(id))?.outcomes.set(device, decodeStored<Outcome>(bytes));
    }
  }

  /** Oldest first. */
  get all(): Rollout[] {
    return [...this.#byId.values()];
  }

  get agents(): Iterable<string> {
    return this.#byAgent.keys();
  }

  get(id: number): Rollout | undefined {
    return this.#byId.get(id);
  }

  /** Newest first. */
  of(agent: string): readonly Rollout[] {
    return this.#byAgent.get(agent) ?? [];
  }

  /** Whether the agent was deployed anywhere that no later removal covers. */
  callsFor(agent: string): boolean {
    const removals: Selector[] = [];
    for (const { record, isLive } of this.of(agent)) {
      if (record.install && !removals.some((removal) => covers(removal, record.selector))) return true;
      if (!record.install && isLive) removals.push(record.selector);
    }
    return false;
  }

  add(intent: Intent): Rollout {
    const startedAt = this.services.time.now();
    const rollout = this.#index({
      ...intent,
      id: this.#lastId + 1,
      startedAt,
      state: 'running',
      wave: 0,
      reachedBeforeWave: 0,
    });
    rollout.update({});
    return rollout;
  }

  /** A gateway that was restored from a backup must not use again an id that a device still bears, within reason. */
  reserve(id: number): void {
    if (id < 2 ** 32) this.#lastId = Math.max(this.#lastId, id);
  }

  /**
   * Erases an agent's old rollouts that later ones have overruled in every respect.
   * @returns those that it erased
   */
  prune(agent: string, isRunSomewhere: (rollout: Rollout) => boolean): Rollout[] {
    const history = this.of(agent);
    const erased: Rollout[] = [];
    // Later open rollouts, by each name that they select or else under ANY: there may be one for every device.
    const later = new Map<string, Rollout[]>();
    for (const [age, rollout] of history.entries()) {
      const { names } = rollout.record.selector;
      const rivals = [...new Set([ANY, names[0] ?? ANY])].flatMap((name) => later.get(name) ?? []);
      if (age >= KEPT && isOverruled(rollout, rivals) && !isRunSomewhere(rollout)) erased.push(rollout);
      if (!rollout.isOpen) continue;
      for (const name of names.length > 0 ? names : [ANY]) later.set(name, [...(later.get(name) ?? []), rollout]);
    }
    for (const rollout of erased) {
      rollout.erase();
      this.#byId.delete(rollout.id);
    }
    this.#byAgent.set(
      agent,
      history.filter(({ id }) => this.#byId.has(id)),
    );
    return erased;
  }

  #index(record: RolloutRecord): Rollout {
    const rollout = new Rollout(this.services.journal, record, this.onChange);
    this.#byId.set(record.id, rollout);
    this.#byAgent.set(record.agent, [rollout, ...this.of(record.agent)]);
    this.#lastId = Math.max(this.#lastId, record.id);
    return rollout;
  }
}

function isOverruled({ record, outcomes }: Rollout, laterOpen: readonly Rollout[]): boolean {
  const wider = laterOpen.filter((rollout) => covers(rollout.record.selector, record.selector));
  const installs = wider.map((rollout) => rollout.record.install);
  if (!record.install)
    return installs.includes(null) && [...outcomes.values()].every(({ status }) => status === 'done');
  const isSetAgain = (setting: 'config' | 'pinned'): boolean =>
    record.install?.[setting] === null || installs.some((install) => install?.[setting] !== null);
  return installs.length > 0 && isSetAgain('config') && isSetAgain('pinned');
}
