import { nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import { selects } from '../../core/devices/labels.ts';
import { alertAboutGateway } from '../../core/devices/trouble-alerts.ts';
import type { Gateway } from '../../core/gateway.ts';
import type { LocationRegistry } from '../locations/location-registry.ts';
import { AgentLocator } from './agent-locator.ts';
import { BundleStore } from './bundle-store.ts';
import { PendingCommands } from './pending-commands.ts';
import { describeCounts, isFinished, type Progress, progressOf } from './progress.ts';
import { prune } from './pruning.ts';
import { Reconciler } from './reconciler.ts';
import { Resync } from './resync.ts';
import { type Intent, REMOVAL, type Rollout, type RolloutRecord } from './rollout.ts';
import { Rollouts } from './rollouts.ts';
import { readTag } from './tags.ts';
import { ownTarget } from './target.ts';
import { TrustHistory } from './trust-history.ts';
import { hasWavePassed, nextWave } from './waves.ts';

/** Reviewing rollouts walks the fleet, so a larger one does it less often: this many milliseconds for each device. */
const REVIEW_GAP = 0.05;

/** Begins rollouts, and takes each through its waves. */
export class Deployer {
  readonly trust: TrustHistory;
  readonly bundles: BundleStore;
  readonly rollouts: Rollouts;
  readonly reconciler: Reconciler;
  readonly commands: PendingCommands;
  readonly locator: AgentLocator;
  readonly resync: Resync;
  /** Rings once a change to a rollout is on disk. */
  readonly news: Signal;
  readonly begun = new Emitter<[rollout: Rollout]>();
  readonly #changed = new Set<Rollout>();
  readonly #review: Alarm;

  constructor(
    readonly gateway: Gateway,
    registry: LocationRegistry,
  ) {
    const { node, fleet, rootKey } = gateway;
    const { services } = node;
    this.trust = new TrustHistory(services.journal, rootKey);
    this.bundles = new BundleStore(services.journal);
    this.rollouts = new Rollouts(services, (rollout) => {
      this.#changed.add(rollout);
      if (!this.#review.isSet) this.#review.set(Math.floor(fleet.size * REVIEW_GAP));
    });
    this.commands = new PendingCommands(services);
    const own = ownTarget(node, (target, agent) => this.reconciler.observe(target, agent));
    this.locator = new AgentLocator(registry, fleet, own);
    const { rollouts, bundles, trust, commands, locator } = this;
    this.resync = new Resync(node, fleet, rollouts, commands, locator);
    this.reconciler = new Reconciler(node, rollouts, bundles, trust, commands, locator, this.resync);
    this.news = new Signal(services.clock);
    this.#review = new Alarm(services.clock, () => this.#reviewRollouts());
  }

  async restore(): Promise<void> {
    if (!(await this.trust.restore())) {
      const lost = `trust list ${this.trust.current.number + 1} has been lost, so the gateway knows none after it`;
      alertAboutGateway(this.gateway.node, `${lost}. Give them again with \`midge trust push\`.`);
    }
    for (const part of [this.rollouts, this.commands, this.resync]) await part.restore();
    this.bundles.restore(this.rollouts.bundleIds);
    // Release 0.1.0 did not count failures during a pause.
    for (const rollout of this.rollouts.all) rollout.haltIfFailing();
  }

  start(): void {
    for (const rollout of this.rollouts.all) if (rollout.record.state === 'running') rollout.touch();
    this.reconciler.review(this.locator.own);
  }

  begin(intent: Intent): Rollout {
    const rollout = this.rollouts.add(intent);
    if (!intent.install) for (const { name } of this.locator.select(intent.selector)) rollout.note(name, 'due');
    for (const earlier of this.rollouts.overtakenBy(rollout)) if (earlier.record.state === 'running') earlier.touch();
    prune(this, rollout);
    this.reviewTargetsOf(rollout);
    this.begun.emit(rollout);
    return rollout;
  }

  /** Records a removal for an agent that has ended itself, so that it is not installed again. A later rollout stands. */
  retire(address: string, tag: string | undefined): void {
    const [agent, to] = [nameOf(address), nodeOf(address)];
    const home = this.locator.targetOf(to);
    const latest =
      home && this.rollouts.concerning(to, agent).find((one) => one.includes(home) && one.statusOn(home) !== 'failed');
    if (latest?.id !== readTag(tag).rollout) return;
    const terms = { ...REMOVAL, by: address, scope: {}, auditEntry: 0 };
    this.begin({ agent, to, selector: { names: [to], labels: {} }, ...terms }).note(to, 'done');
  }

  progressOf(rollout: Rollout, isVisible: (node: string) => boolean = () => true): Progress {
    const targets = this.locator.viewsFor(rollout).filter(({ name }) => isVisible(name));
    return progressOf(rollout, this, targets, this.gateway.node.services.time.now());
  }

  /** Makes a change that lets a rollout reach more devices. */
  advance(rollout: Rollout, changes: Partial<RolloutRecord>): void {
    rollout.update(changes);
    this.reviewTargetsOf(rollout);
  }

  reviewTargetsOf(rollout: Rollout): void {
    const { agent, selector } = rollout.record;
    for (const target of this.locator.candidatesOf(rollout))
      if (selects(selector, target)) this.reconciler.review(target, agent);
  }

  /** Takes back the orders that have not arrived, except those that reinstall what a device has lost. */
  withdrawOrders(rollout: Rollout): void {
    for (const target of this.locator.candidatesOf(rollout)) {
      if (rollout.outcomes.get(target.name)?.wasDone) continue;
      const view = this.locator.viewOf(target, rollout.record.agent);
      if (rollout.statusOn(target) !== 'due' && !this.commands.withdraw(view, rollout.id)) continue;
      rollout.forget(target.name);
      this.reconciler.review(target, rollout.record.agent);
    }
  }

  close(): void {
    this.reconciler.close();
    this.resync.close();
    this.#review.clear();
  }

  #reviewRollouts(): void {
    const { audit, node } = this.gateway;
    const changed = [...this.#changed].filter(({ id }) => this.rollouts.get(id));
    this.#changed.clear();
    for (const rollout of changed) {
      if (rollout.record.state === 'halted') this.withdrawOrders(rollout);
      const progress = this.progressOf(rollout);
      // Devices come back to it if the rollout that overtook it fails, and its waves must then still hold.
      const isOvertaken = rollout.isStaged && progress.counts.superseded > 0;
      if (isFinished(progress) && rollout.record.state === 'running' && !isOvertaken)
        rollout.update({ state: 'complete', wave: rollout.record.waves.length });
      else if (progress.state === 'running' && rollout.isStaged && hasWavePassed(rollout, progress))
        this.advance(rollout, nextWave(rollout));
      for (const earlier of this.rollouts.overtakenBy(rollout)) if (earlier.isStaged) earlier.touch();
      const outcome = `rollout ${rollout.id} ${progress.state}: ${describeCounts(progress.counts)}`;
      audit.settle(rollout.record.auditEntry, outcome);
    }
    node.services.journal.afterCommit(() => this.news.notify());
  }
}
