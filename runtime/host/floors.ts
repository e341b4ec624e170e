import { MidgeError } from '../base/errors.ts';
import type { SignedRollbackOrder } from '../bundle/rollback-order.ts';
import { fingerprintOf } from '../bundle/signed.ts';
import { compareVersions } from '../bundle/version.ts';
import type { Journal } from '../store/journal.ts';
import { defineTable, subkey } from '../store/table.ts';
import type { Deployment } from './deployment.ts';

type Build = Pick<Deployment, 'version' | 'bundle' | 'draft'>;

/** The last rollback order that one key signed for one app, and the agents that it has not been used on yet. */
type Obeyed = { readonly counter: number; readonly remaining: readonly string[] };

/** By `PUBLISHER/APP`, or `PUBLISHER/APP/draft`. */
const FLOORS = defineTable<Build>('floor', { keptTwice: true });
/** By `SIGNER/APP/rollback`, among the floors. */
const OBEYED = defineTable<Obeyed>('floor', { keptTwice: true });

/** Stores a change that has been checked. Call it in the commit of the install that it belongs to. */
export type PreparedWrite = () => void;

/** Drafts have a floor of their own, so that they never keep out the release of the same version. */
const floorKey = ({ publisher, app, draft }: Deployment): string =>
  subkey(publisher, draft ? subkey(app, 'draft') : app);

/** A node knows a visitor by its whole address. */
const isVisitor = (agent: string): boolean => agent.includes('@');

/**
 * Keeps a fixed fault from being brought back. A floor is the newest version of an app, from one publisher, that has
 * passed its probation here. It outlives the app, and only a signed order lowers it. A visitor is held to the floor
 * but never moves it, since what another node was deployed must not keep out this node's own agents.
 */
export class Floors {
  constructor(private readonly journal: Journal) {}

  /** @param running what the agent runs, unless its key is revoked */
  async checkIsNewest(wanted: Deployment, running: Build | undefined): Promise<void> {
    const objection = await this.#objection(wanted, running);
    if (objection) throw objection;
  }

  /**
   * Like `checkIsNewest`, but with an order that may allow an older version.
   * @param runningFrom the agents here that run the bundle which the order leaves
   * @returns nothing if the order is not needed
   */
  async checkRollback(
    name: string,
    wanted: Deployment,
    running: Build | undefined,
    order: SignedRollbackOrder,
    runningFrom: readonly string[],
  ): Promise<PreparedWrite | undefined> {
    if (!(await this.#objection(wanted, running))) return undefined;
    const floor = await FLOORS.get(this.journal, floorKey(wanted));
    if (order.app !== wanted.app || order.to !== wanted.bundle || order.from !== (running ?? floor)?.bundle) {
      throw new MidgeError('denied', 'the rollback order names other bundles than the one here and the one sent.');
    }
    const key = subkey(fingerprintOf(order.signer), subkey(order.app, 'rollback'));
    const last = (await OBEYED.get(this.journal, key)) ?? { counter: 0, remaining: [] };
    const isNew = order.counter > last.counter;
    if (!isNew && !(order.counter === last.counter && last.remaining.includes(name))) {
      const counters = `Its counter is ${order.counter}, and this node has obeyed ${last.counter}`;
      throw new MidgeError('denied', `the rollback order is an old one. ${counters}.`);
    }
    const remaining = (isNew ? runningFrom : last.remaining).filter((agent) => agent !== name);
    return () => {
      OBEYED.put(this.journal, key, { counter: order.counter, remaining });
      if (floor?.bundle === order.from && !isVisitor(name)) this.#set(wanted);
    };
  }

  async raise(passed: Deployment, agent: string): Promise<void> {
    (await this.prepareRaise(passed, agent))();
  }

  /** Reads now, so that the floor can rise in the same commit as a swap. */
  async prepareRaise(passed: Deployment, agent: string): Promise<PreparedWrite> {
    if (isVisitor(agent)) return () => undefined;
    const floor = await FLOORS.get(this.journal, floorKey(passed));
    return () => {
      if (!floor || compareBuilds(passed, floor) > 0) this.#set(passed);
    };
  }

  forget(publisher: string): Promise<void> {
    return FLOORS.under(publisher).clear(this.journal);
  }

  async #objection(wanted: Deployment, running: Build | undefined): Promise<MidgeError | undefined> {
    if (running?.bundle === wanted.bundle) return undefined;
    const keys = new Set([floorKey({ ...wanted, draft: 0 }), floorKey(wanted)]);
    const floors = await Promise.all([...keys].map((key) => FLOORS.get(this.journal, key)));
    const { app, version } = wanted;
    for (const floor of [running, ...floors]) {
      if (!floor || floor.bundle === wanted.bundle || compareBuilds(wanted, floor) > 0) continue;
      return new MidgeError(
        'conflict',
        compareVersions(version, floor.version) < 0
          ? `${app} ${version} is older than ${floor.version}, which has run here. Raise "version" in agent.json, or deploy with --rollback.`
          : `${app} ${version} differs from the one of that version that has run here. Raise "version" in agent.json.`,
      );
    }
    return undefined;
  }

  #set(deployment: Deployment): void {
    const { version, bundle, draft } = deployment;
    FLOORS.put(this.journal, floorKey(deployment), { version, bundle, draft });
  }
}

/** Within one version, a draft and the release may replace each other, and drafts go by their numbers. */
function compareBuilds(a: Build, b: Build): number {
  return compareVersions(a.version, b.version) || (a.draft === 0 ? b.draft : a.draft - b.draft);
}
