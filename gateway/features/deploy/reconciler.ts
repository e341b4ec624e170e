import { addressOf, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { type Bundle, checkSuits } from '../../../runtime/bundle/bundle.ts';
import { checkRights } from '../../../runtime/bundle/trust-list.ts';
import { isObject, type ValueObject } from '../../../runtime/encoding/value.ts';
import { tellsOfLostBundle } from '../../../runtime/host/deployment.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { textIn } from '../../../runtime/node/status-report.ts';
import type { BundleStore, Transfer } from './bundle-store.ts';
import { nextStep, type Step } from './next-step.ts';
import type { PendingCommand, PendingCommands } from './pending-commands.ts';
import type { Resync } from './resync.ts';
import type { Rollouts } from './rollouts.ts';
import { configMarkIn, rolloutIdIn } from './tags.ts';
import type { Target } from './target.ts';
import type { TrustHistory } from './trust-history.ts';
import type { Whereabouts } from './whereabouts.ts';
import { termsOf, threadOf } from './wording.ts';

/** An order that was put off, as by a full disk, is given again after this long. */
const RETRY_AFTER = 30_000;
const PASSING_TROUBLES = ['interrupted', 'storage'];
/** Stands for an agent's name, in what concerns none. */
const WHOLE_NODE = '';

/** Brings each node that can be reached to what it should run: the trust list first, then one order for each agent. */
export class Reconciler {
  /** The agents to look at for each node, or nothing for all of them. */
  readonly #due = new Map<Target, Set<string> | undefined>();
  /** By node and agent. */
  readonly #resting = new Map<string, Target>();
  readonly #needsWhole = new Set<string>();
  readonly #retry: Alarm;
  /** Logged once for each round of retries, and not once for each device. */
  #lastTrouble = '';
  #isWorking = false;
  #isClosed = false;

  constructor(
    private readonly node: Node,
    private readonly rollouts: Rollouts,
    private readonly library: BundleStore,
    private readonly trust: TrustHistory,
    private readonly errands: PendingCommands,
    private readonly whereabouts: Whereabouts,
    private readonly resync: Resync,
  ) {
    this.#retry = new Alarm(node.services.clock, () => {
      for (const target of this.#resting.values()) this.review(target);
      this.#resting.clear();
      this.#lastTrouble = '';
    });
  }

  /** Looks at a node once the work at hand is done. */
  review(target: Target, agent?: string): void {
    const agents = this.#due.has(target) ? this.#due.get(target) : new Set<string>();
    this.#due.set(target, agent === undefined ? undefined : agents?.add(agent));
    if (this.#isWorking) return;
    this.#isWorking = true;
    queueMicrotask(() => void this.#work());
  }

  /**
   * An agent has come to rest after a move, or ended.
   * @param isLost its node is gone, and will answer no order
   */
  follow(address: string, isLost: boolean): void {
    const [home, agent] = [this.whereabouts.targetOf(nodeOf(address)), nameOf(address)];
    if (!home) return;
    for (const open of [...this.errands.openAt(home.name)])
      if (isLost && open.agent === agent) this.errands.close(home.name, open.thread);
    this.#resting.delete(keyOf(home, agent));
    this.observe(home, agent);
  }

  owesOrderTo(address: string): boolean {
    const [home, agent] = [this.whereabouts.targetOf(nodeOf(address)), nameOf(address)];
    return home !== undefined && this.#nextFor(this.whereabouts.viewOf(home, agent), agent) !== undefined;
  }

  /** Takes in what a node has reported about an agent, which may be a visitor. */
  observe(node: Target, name: string): void {
    const [target, agent] = this.whereabouts.homeOf(node, name);
    if (!target) return;
    const { tag = '', bundle, setback, onProbation } = this.whereabouts.viewOf(target, agent).agents.get(agent) ?? {};
    const history = this.rollouts.concerning(target.name, agent);
    const failed = setback && history.find((rollout) => rollout.hasCaused(setback));
    const placer = history.find(({ id }) => id === rolloutIdIn(tag));
    for (const mark of [tag, setback?.tag ?? '']) this.rollouts.reserve(rolloutIdIn(mark));
    if (failed?.statusOn(target)) failed.note(target.name, 'failed', { reason: setback?.reason });
    const hasItsConfig = !placer?.configMark || placer.configMark === configMarkIn(tag);
    if (placer && placer !== failed && placer.record.install?.bundle === bundle && hasItsConfig) {
      placer.note(target.name, onProbation ? 'probation' : 'done');
    }
    // A rollout that this gateway lost in a restore has taken over, so the end of a probation will never be reported.
    for (const earlier of placer ? [] : history)
      if (earlier.id < rolloutIdIn(tag) && earlier.statusOn(target) === 'probation') earlier.note(target.name, 'done');
    this.review(target, agent);
  }

  /** A node's report comes ahead of its answer, so an order that worked needs only closing. */
  hear(target: Target, { inReplyTo, performative, content, params }: Message): void {
    const errand = this.errands.close(target.name, inReplyTo);
    if (!errand) return;
    const { code, message } = isObject(content) ? content : ({} as ValueObject);
    const isBacklogged = params?.delivery !== undefined && code === 'quota';
    const wasGone = errand.action === 'remove' && code === 'not-found';
    if (performative !== 'failure' || wasGone) this.#onDone(target, errand);
    else if (errand.action === 'install' && errand.isDelta && code === 'bad-bundle')
      this.#needsWhole.add(keyOf(target, errand.agent));
    else if (isBacklogged || PASSING_TROUBLES.includes(code as string)) this.#rest(target, errand.agent);
    else this.#onRefused(target, errand, textIn(message));
    this.review(target, errand.action === 'trust' ? undefined : errand.agent);
  }

  /** Throws what the node itself would, where that is known here, which spares its link. */
  checkFor(target: Target, bundle: Bundle): void {
    checkRights(this.trust.current, bundle);
    if (target.knownProfile) checkSuits(bundle, target.name, target.knownProfile);
  }

  transferFor(target: Target, agent: string, bundle: Bundle): Promise<Transfer> {
    const held = [...target.agents.values()].filter(
      ({ app, parked, problem }) => app === bundle.manifest.name && !parked && !tellsOfLostBundle(problem),
    );
    const base =
      held.find((status) => status.bundle === bundle.id) ?? held.find(({ name }) => name === agent) ?? held[0];
    return this.library.transferOf(bundle, this.#needsWhole.has(keyOf(target, agent)) ? undefined : base?.bundle);
  }

  close(): void {
    this.#isClosed = true;
    this.#retry.clear();
  }

  async #work(): Promise<void> {
    for (const [target, agents] of this.#due) {
      this.#due.delete(target);
      if (this.#isClosed) continue;
      try {
        for (const step of this.#stepsFor(target, agents)) await this.#take(target, step);
      } catch (error) {
        this.#putOff(target, WHOLE_NODE, error);
      }
    }
    this.#isWorking = false;
  }

  /** In the order given, since one may make room for the next. */
  #stepsFor(target: Target, agents: Set<string> | undefined): Step[] {
    const isReady = this.#isReady(target);
    if (isReady && !agents) this.#reviewVisitorsOf(target);
    const steps = [...(agents ?? this.rollouts.agentsFor(target.name))].flatMap((agent) => {
      const view = this.whereabouts.viewOf(target, agent);
      const canBeTold = view.host ? view.isReachable && this.#isReady(view.host) : isReady;
      return (canBeTold && this.#stepFor(view, agent)) || [];
    });
    return steps.sort((a, b) => a.rollout.id - b.rollout.id);
  }

  /** The gateway's own trouble says nothing about the rollout, so no device has failed. */
  #putOff(target: Target, agent: string, error: unknown): void {
    const text = `cannot deploy just now: ${messageOf(error).replace(/\.$/, '')}. Trying again.`;
    if (text !== this.#lastTrouble) this.node.notice(text, 'error');
    this.#lastTrouble = text;
    this.#rest(target, agent);
  }

  #isReady(target: Target): boolean {
    return target.isReachable && this.resync.isUpToDate(target.name) && this.#hasCurrentTrust(target);
  }

  #reviewVisitorsOf(node: Target): void {
    for (const name of node.agents.keys()) {
      const [home, agent] = this.whereabouts.homeOf(node, name);
      if (home && home !== node) this.review(home, agent);
    }
  }

  /** Sends it if not. Installs wait for the answer: they travel in another lane, and may be signed by a new key. */
  #hasCurrentTrust(target: Target): boolean {
    const { number } = this.trust.current;
    const confirmed = this.errands.trustOf(target.name);
    if (confirmed >= number) return true;
    if (
      !this.#resting.has(keyOf(target, WHOLE_NODE)) &&
      !this.errands.openAt(target.name).some((open) => open.action === 'trust' && open.list === number)
    ) {
      const errand = { thread: `trust${number}`, action: 'trust', list: number, agent: WHOLE_NODE } as const;
      this.errands.send(target.name, errand, { lists: this.trust.catchUp(confirmed) }, 'urgent');
    }
    return false;
  }

  #stepFor(target: Target, agent: string): Step | undefined {
    const isBusy =
      this.#resting.has(keyOf(target, agent)) || this.errands.openAt(target.name).some((open) => open.agent === agent);
    return isBusy ? undefined : this.#nextFor(target, agent);
  }

  /** An agent is parked only at home. */
  #nextFor(view: Target, agent: string): Step | undefined {
    const step = nextStep(this.rollouts.concerning(view.name, agent), view, agent);
    if (step?.action === 'install' && this.whereabouts.holdOn(view, step.rollout)) return undefined;
    return view.host && step?.action === 'park' ? undefined : step;
  }

  async #take(home: Target, step: Step): Promise<void> {
    const { action, rollout } = step;
    const { agent } = rollout.record;
    const target = this.whereabouts.viewOf(home, agent);
    const via = target.host && target.host !== home ? { via: target.host.name } : undefined;
    const visitor = via && { name: addressOf(agent, home.name) };
    if (step.action !== 'install') {
      if (action === 'remove') rollout.note(target.name, 'sending');
      const errand = { thread: threadOf(step), action, agent, rollout: rollout.id, isDelta: false, ...via };
      return this.errands.send(target.name, errand, visitor ?? { name: agent }, 'bulk');
    }
    try {
      const bundle = await this.library.get(step.install.bundle);
      this.checkFor(target, bundle);
      const transfer = await this.transferFor(target, agent, bundle);
      const now = this.whereabouts.viewOf(home, agent);
      const latest = now.host === target.host ? this.#stepFor(now, agent) : undefined;
      // Reading the bundle takes time, in which anything may have changed.
      if (latest?.rollout !== rollout || latest.action !== 'install' || !now.isReachable)
        return this.review(home, agent);
      this.#needsWhole.delete(keyOf(target, agent));
      rollout.note(target.name, 'sending', { bytes: transfer.bytes.length });
      const errand = {
        thread: threadOf(latest),
        action,
        agent,
        rollout: rollout.id,
        isDelta: transfer.form === 'delta',
        ...via,
      };
      this.errands.send(
        target.name,
        errand,
        { [transfer.form]: transfer.bytes, ...termsOf(latest, target), ...visitor },
        'bulk',
      );
    } catch (error) {
      if (!(error instanceof MidgeError) || PASSING_TROUBLES.includes(error.code))
        return this.#putOff(home, agent, error);
      rollout.note(target.name, 'failed', { reason: error.message });
      this.review(home, agent);
    }
  }

  #onDone(target: Target, errand: PendingCommand): void {
    const { agent, thread } = errand;
    if (errand.action === 'trust') this.errands.confirmTrust(target.name, errand.list);
    else if (errand.action === 'remove') this.rollouts.get(errand.rollout)?.note(target.name, 'done');
    else this.observe(target, agent);
    // If it says that it has obeyed while its reports say otherwise, asking again at once would flood its link.
    const next = this.#nextFor(this.whereabouts.viewOf(target, agent), agent);
    if (next && threadOf(next) === thread) this.#rest(target, agent);
  }

  #onRefused(target: Target, errand: PendingCommand, reason: string): void {
    const { action, agent } = errand;
    if (errand.action === 'install' || errand.action === 'remove')
      this.rollouts.get(errand.rollout)?.note(target.name, 'failed', { reason });
    else {
      this.node.notice(
        `${target.name} refused ${action === 'trust' ? 'the trust list' : `to park ${agent}`}: ${reason}`,
      );
      this.#rest(target, agent);
    }
  }

  #rest(target: Target, agent: string): void {
    this.#resting.set(keyOf(target, agent), target);
    if (!this.#retry.isSet) this.#retry.set(RETRY_AFTER);
  }
}

const keyOf = ({ name }: Target, agent: string): string => `${agent}@${name}`;
