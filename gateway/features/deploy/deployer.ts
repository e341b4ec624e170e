import { addressOn, GATEWAY, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { Signal } from '../../../runtime/base/signal.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Audit } from '../../core/access/audit.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import { type Selector, selects } from '../../core/devices/labels.ts';
import type { Member } from '../../core/devices/member.ts';
import { alertAboutGateway } from '../../core/devices/trouble-alerts.ts';
import type { LocationRegistry } from '../locations/location-registry.ts';
import { BundleStore } from './bundle-store.ts';
import { adoptLostChanges } from './lost-changes.ts';
import { PendingCommands } from './pending-commands.ts';
import { describeCounts, isFinished, isSettled, type Progress, progressOf } from './progress.ts';
import { outdatedBy } from './pruning.ts';
import { Reconciler } from './reconciler.ts';
import { type Knowledge, Resync } from './resync.ts';
import { type Intent, REMOVAL, type Rollout } from './rollout.ts';
import { Rollouts } from './rollouts.ts';
import { Steering } from './steering.ts';
import { rolloutIdIn, rolloutIdsIn } from './tags.ts';
import { type NodeTarget, ownTarget, type Target } from './target.ts';
import { TrustHistory } from './trust-history.ts';
import { hasWavePassed, nextWave } from './waves.ts';
import { Whereabouts } from './whereabouts.ts';

/** Reviewing rollouts walks the fleet, so a larger one does it less often: this many milliseconds for each device. */
const REVIEW_GAP = 0.05;
/** For each device, not counting any more that were deployed to it or have travelled. */
const MOST_LISTED_AGENTS = 4096;

/** What a device's report means for more than that device. */
export interface Findings {
  /** The rollouts that would give other devices what this one no longer has. */
  readonly outdated: readonly Rollout[];
  /** The number of the trust list that the device has. */
  readonly trustList: number;
}

/** Keeps what each node should run, and moves rollouts along as nodes report. */
export class Deployer {
  readonly trust: TrustHistory;
  readonly bundles: BundleStore;
  readonly rollouts: Rollouts;
  readonly reconciler: Reconciler;
  readonly commands: PendingCommands;
  readonly whereabouts: Whereabouts;
  readonly resync: Resync;
  readonly steering = new Steering({
    progressOf: (rollout) => this.progressOf(rollout),
    onGoingOn: (rollout) => this.#reviewTargetsOf(rollout),
    onAborted: (rollout) => this.#recall(rollout),
  });
  /** Rings when a rollout has moved. */
  readonly news: Signal;
  readonly begun = new Emitter<[rollout: Rollout]>();
  /** A device has said what it runs, to a gateway whose data is an older copy. */
  readonly resynced = new Emitter<[device: string, findings: Findings]>();
  readonly #own: NodeTarget;
  readonly #moved = new Set<Rollout>();
  readonly #overfull = new WeakSet<Target>();
  readonly #review: Alarm;
  #lastIdAtStart = 0;

  constructor(
    private readonly node: Node,
    readonly fleet: Fleet,
    private readonly audit: Audit,
    private readonly registry: LocationRegistry,
    rootKey: Uint8Array,
  ) {
    const { services } = node;
    this.trust = new TrustHistory(services.journal, rootKey);
    this.bundles = new BundleStore(services.journal);
    this.rollouts = new Rollouts(services, (rollout) => this.#onMoved(rollout));
    this.commands = new PendingCommands(services);
    this.whereabouts = new Whereabouts(registry, (name) => this.targetOf(name));
    this.resync = new Resync(node, fleet, {
      onReported: (...report) => this.#onReported(...report),
      onRetry: (device) => this.reconciler.review(device),
    });
    const { rollouts, bundles, trust, commands, whereabouts, resync } = this;
    this.reconciler = new Reconciler(node, rollouts, bundles, trust, commands, whereabouts, resync);
    this.news = new Signal(services.clock);
    this.#own = ownTarget(node, (target, agent) => this.reconciler.observe(target, agent));
    this.#review = new Alarm(services.clock, () => this.#reviewRollouts());
  }

  async restore(): Promise<void> {
    if (!(await this.trust.restore())) {
      const lost = `trust list ${this.trust.current.number + 1} has been lost, so the gateway knows none after it`;
      alertAboutGateway(this.node, `${lost}. Give them again with \`midge trust push\`.`);
    }
    for (const part of [this.rollouts, this.commands, this.resync]) await part.restore();
    this.#lastIdAtStart = this.rollouts.lastId;
    this.bundles.restore(this.#bundlesInUse);
    // Release 0.1.0 did not count failures during a pause.
    for (const rollout of this.rollouts.all) rollout.haltIfFailing();
  }

  start(): void {
    for (const rollout of this.rollouts.all) if (rollout.record.state === 'running') rollout.touch();
    this.reconciler.review(this.#own);
  }

  targetOf(node: string): NodeTarget | undefined {
    return node === GATEWAY ? this.#own : this.fleet.get(node);
  }

  /** Throws if the selector names a device that does not exist. */
  targetsOf(selector: Selector): Target[] {
    return this.fleet.select(selector, this.#own);
  }

  begin(intent: Intent): Rollout {
    const rollout = this.rollouts.add(intent);
    if (!intent.install) for (const { name } of this.targetsOf(intent.selector)) rollout.note(name, 'due');
    for (const earlier of this.rollouts.overtakenBy(rollout)) if (earlier.record.state === 'running') earlier.touch();
    this.#prune(rollout);
    this.#reviewTargetsOf(rollout);
    this.begun.emit(rollout);
    return rollout;
  }

  /** An agent has ended itself. To the rollouts that is a removal, or they would put it back. A later rollout stands. */
  retire(address: string, tag: string): void {
    const [agent, to] = [nameOf(address), nodeOf(address)];
    const home = this.targetOf(to);
    const latest =
      home && this.rollouts.concerning(to, agent).find((one) => one.includes(home) && one.statusOn(home) !== 'failed');
    if (!latest || latest.id !== rolloutIdIn(tag)) return;
    const terms = { ...REMOVAL, by: address, scope: {}, auditEntry: 0 };
    this.begin({ agent, to, selector: { names: [to], labels: {} }, ...terms }).note(to, 'done');
  }

  progressOf(rollout: Rollout, isVisible: (node: string) => boolean = () => true): Progress {
    const targets = this.#viewsFor(rollout).filter(({ name }) => isVisible(name));
    return progressOf(rollout, this, targets, this.node.services.time.now());
  }

  publishTrust(history: readonly Uint8Array[]): void {
    this.trust.extend(history);
    for (const target of [this.#own, ...this.fleet.members]) this.reconciler.review(target);
  }

  /** A device has come, gone, or been given other labels. */
  reconsider(target: Target): void {
    for (const rollout of this.rollouts.allConcerning(target.name))
      if (rollout.record.state === 'running') rollout.touch();
    this.reconciler.review(target);
  }

  /** Takes in what a device has reported about an agent. A device may make up any number of names. */
  observe(device: NodeTarget, agent: string): void {
    const isUnasked = (): boolean =>
      this.rollouts.concerning(device.name, agent).length === 0 && !this.registry.get(addressOn(device.name, agent));
    if (device.agents.size <= MOST_LISTED_AGENTS || !isUnasked()) this.reconciler.observe(device, agent);
    else this.#overlook(device, agent);
  }

  /** Discards what the gateway knew of a device, since one of the two has been restored from older data. */
  reset({ name }: Target): void {
    this.commands.forget(name);
    this.resync.noteReset(name);
    // A rollout that once worked there failed for some other cause, which may be gone now.
    for (const rollout of this.rollouts.allConcerning(name)) {
      const outcome = rollout.outcomes.get(name);
      if (outcome?.status === 'failed' && outcome.wasDone) rollout.note(name, 'done');
    }
  }

  /** A device is being removed. */
  forget({ name }: Target): void {
    this.commands.forget(name);
    this.resync.forget(name);
    for (const rollout of this.rollouts.allConcerning(name)) {
      // Its place in a wave is free again.
      if (rollout.outcomes.has(name) && rollout.isStaged) this.#reviewTargetsOf(rollout);
      rollout.forget(name);
    }
  }

  /** The device may know more than the gateway, whose data is an older copy. It is sent nothing until it has reported. */
  doubt(device: Member, cause: 'restore' | 'claim'): void {
    const ordered = this.commands.openAt(device.name).flatMap(({ agent, via }) => (agent && !via ? agent : []));
    this.resync.begin(device, { cause, lastRollout: this.#lastIdAtStart }, ordered);
  }

  /** A rollout that was under way when a backup was made may have been halted or aborted since. */
  pauseUnfinished(): void {
    for (const rollout of this.rollouts.all) {
      if (!rollout.isLive || isSettled(this.progressOf(rollout))) continue;
      rollout.pause('it was under way when the backup was made, and may have been halted or aborted since.');
      this.#recall(rollout);
    }
  }

  hear(answer: Message): void {
    const from = nodeOf(answer.sender);
    if (this.resync.hear(from, answer)) return;
    const [thread, home = from] = answer.inReplyTo?.split(' ') ?? [];
    const target = this.targetOf(home);
    const isAsked = this.commands.openAt(home).some((open) => open.thread === thread && (open.via ?? home) === from);
    if (target && isAsked) this.reconciler.hear(target, { ...answer, inReplyTo: thread });
  }

  close(): void {
    this.reconciler.close();
    this.resync.close();
    this.#review.clear();
  }

  #overlook(device: NodeTarget, agent: string): void {
    device.noteAgent(agent, undefined);
    if (this.#overfull.has(device)) return;
    this.#overfull.add(device);
    this.node.notice(`${device.name} has more than ${MOST_LISTED_AGENTS} agents. The rest run, but are not listed.`);
  }

  #onReported(device: Member, before: Knowledge, trustList: number): void {
    // Its orders went ahead of the question, so the answers that have not come are lost.
    this.commands.forget(device.name);
    if (before.cause !== 'reset') {
      const outdated = adoptLostChanges(this, device, before);
      // A device's report is trusted only for what that device runs.
      this.resynced.emit(device.name, { outdated: before.cause === 'restore' ? outdated : [], trustList });
    }
    this.reconsider(device);
  }

  #onMoved(rollout: Rollout): void {
    this.#moved.add(rollout);
    if (!this.#review.isSet) this.#review.set(Math.floor(this.fleet.size * REVIEW_GAP));
  }

  #reviewRollouts(): void {
    const moved = [...this.#moved].filter(({ id }) => this.rollouts.get(id));
    this.#moved.clear();
    for (const rollout of moved) {
      if (rollout.record.state === 'halted') this.#recall(rollout);
      const progress = this.progressOf(rollout);
      // Devices come back to it if the rollout that overtook it fails, and its waves must then still hold.
      const isOvertaken = rollout.isStaged && progress.counts.superseded > 0;
      if (isFinished(progress) && rollout.record.state === 'running' && !isOvertaken) {
        rollout.update({ state: 'complete', wave: rollout.record.waves.length });
      } else if (progress.state === 'running' && rollout.isStaged && hasWavePassed(rollout, progress)) {
        rollout.update(nextWave(rollout));
        this.#reviewTargetsOf(rollout);
      }
      for (const earlier of this.rollouts.overtakenBy(rollout)) if (earlier.isStaged) earlier.touch();
      this.audit.settle(
        rollout.record.auditEntry,
        `rollout ${rollout.id} ${progress.state}: ${describeCounts(progress.counts)}`,
      );
    }
    this.node.services.journal.afterCommit(() => this.news.ring());
  }

  /** Takes back the orders that have not arrived, but not one that gives a device back what it has lost. */
  #recall(rollout: Rollout): void {
    for (const target of this.#candidatesOf(rollout)) {
      if (rollout.outcomes.get(target.name)?.wasDone) continue;
      const view = this.whereabouts.viewOf(target, rollout.record.agent);
      if (rollout.statusOn(target) !== 'due' && !this.commands.withdraw(view, rollout.id)) continue;
      rollout.forget(target.name);
      this.reconciler.review(target, rollout.record.agent);
    }
  }

  #prune(latest: Rollout): void {
    const isRunSomewhere = (rollout: Rollout): boolean =>
      this.#viewsFor(rollout).some(({ agents }) =>
        rolloutIdsIn(agents.get(rollout.record.agent)?.tag ?? '').includes(rollout.id),
      );
    const erased = outdatedBy(this.rollouts, latest).filter((rollout) => !isRunSomewhere(rollout));
    if (erased.length === 0) return;
    for (const rollout of erased) this.rollouts.erase(rollout);
    const needed = new Set(this.#bundlesInUse);
    for (const { record } of erased)
      if (record.install && !needed.has(record.install.bundle)) this.bundles.drop(record.install.bundle);
  }

  get #bundlesInUse(): string[] {
    return this.rollouts.all.flatMap(({ record }) => record.install?.bundle ?? []);
  }

  /** The nodes that a rollout could select, whatever their labels. */
  #candidatesOf({ record }: Rollout): Target[] {
    const { names } = record.selector;
    if (names.length === 0) return [...this.fleet.members];
    return names.flatMap((name) => this.targetOf(name) ?? []);
  }

  #viewsFor(rollout: Rollout): Target[] {
    return this.#candidatesOf(rollout).map((target) => this.whereabouts.viewOf(target, rollout.record.agent));
  }

  #reviewTargetsOf(rollout: Rollout): void {
    const { agent, selector } = rollout.record;
    for (const target of this.#candidatesOf(rollout))
      if (selects(selector, target)) this.reconciler.review(target, agent);
  }
}
