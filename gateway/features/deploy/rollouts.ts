import { MidgeError } from '../../../runtime/base/errors.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { fromSortable } from '../../../runtime/store/store.ts';
import { defineValue } from '../../../runtime/store/table.ts';
import { covers, type Selector } from '../../core/devices/labels.ts';
import { type Intent, OUTCOMES, ROLLOUTS, Rollout, type RolloutRecord } from './rollout.ts';

const RESERVED_ID = defineValue<number>('rollout-reserved');
const MOST_INSTALLS = 50_000;
/** Stands for a node in the index, for rollouts that name none. */
const ANY = '';
const NONE: readonly Rollout[] = [];

/** Each list is newest first. */
type ByAgent = Map<string, Rollout[]>;

const nodesOf = ({ record }: Rollout): readonly string[] =>
  record.selector.names.length > 0 ? record.selector.names : [ANY];
const newestFirst = (rollouts: Iterable<Rollout>): Rollout[] => [...new Set(rollouts)].sort((a, b) => b.id - a.id);

/** All rollouts, which together say what each device should run. There may be one for every device, so they are indexed. */
export class Rollouts {
  readonly #byId = new Map<number, Rollout>();
  readonly #byAgent: ByAgent = new Map();
  readonly #byNode = new Map<string, ByAgent>();
  #installs = 0;
  #lastId = 0;
  /** Any rollout up to this one may have come from a backup. */
  lastIdAtStart = 0;

  constructor(
    private readonly services: Services,
    private readonly onChange: (rollout: Rollout) => void,
  ) {}

  async restore(): Promise<void> {
    const { journal } = this.services;
    this.#lastId = (await RESERVED_ID.get(journal)) ?? 0;
    for await (const [, record] of ROLLOUTS.scan(journal)) this.#index(record);
    for await (const [id, device, outcome] of OUTCOMES.scanByOwner(journal))
      this.get(fromSortable(id))?.remember(device, outcome);
    this.lastIdAtStart = this.#lastId;
  }

  get bundleIds(): string[] {
    return this.all.flatMap(({ record }) => record.install?.bundle ?? []);
  }

  /** Oldest first. */
  get all(): Rollout[] {
    return [...this.#byId.values()];
  }

  get(id: number): Rollout | undefined {
    return this.#byId.get(id);
  }

  /** Newest first. */
  of(agent: string): readonly Rollout[] {
    return this.#byAgent.get(agent) ?? NONE;
  }

  /** The agents that have a rollout which could select a node. */
  agentsFor(node: string): Set<string> {
    return new Set([ANY, node].flatMap((key) => [...(this.#byNode.get(key)?.keys() ?? [])]));
  }

  /** An agent's rollouts that could select a node, whatever its labels. Newest first. */
  concerning(node: string, agent: string): readonly Rollout[] {
    const [named, general] = [this.#at(node, agent), this.#at(ANY, agent)];
    if (named.length === 0) return general;
    return general.length === 0 ? named : newestFirst([...named, ...general]);
  }

  /** The same, for every agent. */
  allConcerning(node: string): Rollout[] {
    return [ANY, node].flatMap((key) => [...(this.#byNode.get(key)?.values() ?? [])].flat());
  }

  /** The earlier rollouts of the same agent that could select some node that this one could. Newest first. */
  overtakenBy(rollout: Rollout): Rollout[] {
    const { agent, selector } = rollout.record;
    const rivals =
      selector.names.length === 0
        ? this.of(agent)
        : newestFirst([ANY, ...selector.names].flatMap((key) => this.#at(key, agent)));
    return rivals.filter(({ id }) => id < rollout.id);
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

  checkRoomForInstall(): void {
    if (this.#installs < MOST_INSTALLS) return;
    const remedy = 'Remove agents that are not needed, and deploy by label rather than by name';
    throw new MidgeError('quota', `the gateway holds ${MOST_INSTALLS} deployments that still count. ${remedy}.`);
  }

  add(intent: Intent): Rollout {
    const beginning = { id: this.#lastId + 1, startedAt: this.services.time.now(), wave: 0, reachedBeforeWave: 0 };
    const rollout = this.#index({ ...intent, ...beginning, state: 'running' });
    rollout.update({});
    return rollout;
  }

  /** Keeps a restored gateway from reusing an id that a device still reports. An implausibly large id is ignored. */
  reserve(id: number): void {
    if (id <= this.#lastId || id >= 2 ** 32) return;
    this.#lastId = id;
    RESERVED_ID.put(this.services.journal, id);
  }

  erase(rollout: Rollout): void {
    rollout.erase();
    this.#byId.delete(rollout.id);
    if (rollout.record.install) this.#installs--;
    const { agent } = rollout.record;
    for (const index of this.#indexesOf(rollout)) {
      const list = index.get(agent) as Rollout[];
      if (list.length === 1) index.delete(agent);
      else list.splice(list.lastIndexOf(rollout), 1);
    }
  }

  #at(key: string, agent: string): readonly Rollout[] {
    return this.#byNode.get(key)?.get(agent) ?? NONE;
  }

  #indexesOf(rollout: Rollout): ByAgent[] {
    for (const key of nodesOf(rollout)) if (!this.#byNode.has(key)) this.#byNode.set(key, new Map());
    return [this.#byAgent, ...nodesOf(rollout).map((key) => this.#byNode.get(key) as ByAgent)];
  }

  #index(record: RolloutRecord): Rollout {
    const rollout = new Rollout(this.services.journal, record, this.onChange);
    this.#byId.set(record.id, rollout);
    if (record.install) this.#installs++;
    for (const index of this.#indexesOf(rollout)) {
      const list = index.get(record.agent) ?? [];
      list.unshift(rollout);
      index.set(record.agent, list);
    }
    this.#lastId = Math.max(this.#lastId, record.id);
    return rollout;
  }
}
