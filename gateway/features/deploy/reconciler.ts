import { nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { type Bundle, checkSuits } from '../../../runtime/bundle/bundle.ts';
import { checkRights } from '../../../runtime/bundle/trust-list.ts';
import { isObject, type ValueObject } from '../../../runtime/encoding/value.ts';
import { tellsOfLostBundle } from '../../../runtime/host/deployment.ts';
import { textIn } from '../../../runtime/node/manager/status-report.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { AgentLocator } from './agent-locator.ts';
import type { BundleStore, Transfer } from './bundle-store.ts';
import { installArgsOf, nextStep, type Step } from './next-step.ts';
import { type PendingCommand, type PendingCommands, threadOf, WHOLE_NODE } from './pending-commands.ts';
import type { Resync } from './resync.ts';
import type { Rollouts } from './rollouts.ts';
import { readTag } from './tags.ts';
import type { Target } from './target.ts';
import type { TrustHistory } from './trust-history.ts';

/** An order that failed for a transient cause, such as a full disk, is sent again after this long. */
const RETRY_AFTER = 30_000;
const TRANSIENT_ERRORS = ['interrupted', 'storage'];

/** Brings each node that can be reached to what it should run: the trust list first, then one order for each agent. */
export class Reconciler {
  /** The agents to look at for each node, or undefined for all of them. */
  readonly #due = new Map<Target, Set<string> | undefined>();
  /** By node and agent. */
  readonly #postponed = new Map<string, Target>();
  readonly #needsWhole = new Set<string>();
  readonly #retry: Alarm;
  /** Logged once for each round of retries, and not once for each device. */
  #lastTrouble = '';
  #isWorking = false;
  #isClosed = false;

  constructor(
    private readonly node: Node,
    private readonly rollouts: Rollouts,
    private readonly bundles: BundleStore,
    private readonly trust: TrustHistory,
    private readonly commands: PendingCommands,
    private readonly locator: AgentLocator,
    private readonly resync: Resync,
  ) {
    this.#retry = new Alarm(node.services.clock, () => {
      for (const target of this.#postponed.values()) this.review(target);
      this.#postponed.clear();
      this.#lastTrouble = '';
    });
  }

  /** Reconciles a node in a microtask. */
  review(target: Target, agent?: string): void {
    const agents = this.#due.has(target) ? this.#due.get(target) : new Set<string>();
    this.#due.set(target, agent === undefined ? undefined : agents?.add(agent));
    if (this.#isWorking) return;
    this.#isWorking = true;
    queueMicrotask(() => void this.#work());
  }

  /**
   * An agent has finished a move, or ended.
   * @param isLost its node is gone, and will answer no order
   */
  follow(address: string, isLost: boolean): void {
    const [home, agent] = [this.locator.targetOf(nodeOf(address)), nameOf(address)];
    if (!home) return;
    for (const open of this.commands.openAt(home.name))
      if (isLost && open.agent === agent) this.commands.close(home.name, open);
    this.#postponed.delete(keyOf(home, agent));
    this.observe(home, agent);
  }

  owesOrderTo(address: string): boolean {
    const [home, agent] = [this.locator.targetOf(nodeOf(address)), nameOf(address)];
    return home !== undefined && this.#nextFor(this.locator.viewOf(home, agent), agent) !== undefined;
  }

  /** Takes in what a node has reported about an agent, which may be a visitor. */
  observe(node: Target, name: string): void {
    const [target, agent] = this.locator.homeOf(node, name);
    if (!target) return;
    const { tag, bundle, setback, onProbation } = this.locator.viewOf(target, agent).agents.get(agent) ?? {};
    const { rollout: runningId, configMark } = readTag(tag);
    const history = this.rollouts.concerning(target.name, agent);
    const failed = setback && history.find((rollout) => rollout.hasCaused(setback));
    const installer = history.find(({ id }) => id === runningId);
    for (const id of [runningId, readTag(setback?.tag).rollout]) this.rollouts.reserve(id);
    if (failed?.statusOn(target)) failed.note(target.name, 'failed', { reason: setback?.reason });
    const hasItsConfig = !installer?.configMark || installer.configMark === configMark;
    if (installer && installer !== failed && installer.record.install?.bundle === bundle && hasItsConfig) {
      installer.note(target.name, onProbation ? 'probation' : 'done');
    }
    // A rollout that this gateway lost in a restore has taken over, so the end of a probation will never be reported.
    for (const earlier of installer ? [] : history)
      if (earlier.id < runningId && earlier.statusOn(target) === 'probation') earlier.note(target.name, 'done');
    this.review(target, agent);
  }

  /** A node's report comes ahead of its answer, so an order that worked needs only closing. */
  hear({ sender, inReplyTo = '', performative, content, params }: Message): void {
    const [home, command] = this.commands.find(nodeOf(sender), inReplyTo);
    const target = this.locator.targetOf(home);
    if (!command || !target) return;
    this.commands.close(home, command);
    const { code, message } = isObject(content) ? content : ({} as ValueObject);
    const isBacklogged = params?.delivery !== undefined && code === 'quota';
    const wasGone = command.action === 'remove' && code === 'not-found';
    if (performative !== 'failure' || wasGone) this.#onDone(target, command);
    else if (command.action === 'install' && command.isDelta && code === 'bad-bundle')
      this.#needsWhole.add(keyOf(target, command.agent));
    else if (isBacklogged || TRANSIENT_ERRORS.includes(code as string)) this.#postpone(target, command.agent);
    else this.#onRefused(target, command, textIn(message));
    this.review(target, command.action === 'trust' ? undefined : command.agent);
  }

  /** Throws the refusal that the node would give, where it can be foreseen, to save a transfer. */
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
    return this.bundles.transferOf(bundle, this.#needsWhole.has(keyOf(target, agent)) ? undefined : base?.bundle);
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
        this.#postponeAfterError(target, WHOLE_NODE, error);
      }
    }
    this.#isWorking = false;
  }

  /** Oldest rollout first, since one may make room for the next. */
  #stepsFor(target: Target, agents: Set<string> | undefined): Step[] {
    const isReady = this.#isReady(target);
    if (isReady && !agents) this.#reviewVisitorsOf(target);
    const steps = [...(agents ?? this.rollouts.agentsFor(target.name))].flatMap((agent) => {
      const view = this.locator.viewOf(target, agent);
      const canBeTold = view.host ? view.isReachable && this.#isReady(view.host) : isReady;
      return (canBeTold && this.#stepFor(view, agent)) || [];
    });
    return steps.sort((a, b) => a.rollout.id - b.rollout.id);
  }

  /** A fault in the gateway is not the rollout's, so it is retried and no device counts as failed. */
  #postponeAfterError(target: Target, agent: string, error: unknown): void {
    const text = `cannot deploy just now: ${messageOf(error).replace(/\.$/, '')}. Trying again.`;
    if (text !== this.#lastTrouble) this.node.notice(text, 'error');
    this.#lastTrouble = text;
    this.#postpone(target, agent);
  }

  #isReady(target: Target): boolean {
    return target.isReachable && this.resync.isUpToDate(target.name) && this.#hasCurrentTrust(target);
  }

  #reviewVisitorsOf(node: Target): void {
    for (const name of node.agents.keys()) {
      const [home, agent] = this.locator.homeOf(node, name);
      if (home && home !== node) this.review(home, agent);
    }
  }

  /** Sends the list if the node lacks it. Installs wait for the answer: they travel in another lane, and may be signed by a new key. */
  #hasCurrentTrust(target: Target): boolean {
    const { number } = this.trust.current;
    const confirmed = this.commands.trustOf(target.name);
    if (confirmed >= number) return true;
    const isSent = this.commands.openAt(target.name).some((open) => open.action === 'trust' && open.list === number);
    if (!isSent && !this.#postponed.has(keyOf(target, WHOLE_NODE)))
      this.commands.sendTrust(target.name, number, this.trust.catchUp(confirmed));
    return false;
  }

  #stepFor(target: Target, agent: string): Step | undefined {
    const isBusy =
      this.#postponed.has(keyOf(target, agent)) ||
      this.commands.openAt(target.name).some((open) => open.agent === agent);
    return isBusy ? undefined : this.#nextFor(target, agent);
  }

  /** An agent is parked only at home. */
  #nextFor(view: Target, agent: string): Step | undefined {
    const step = nextStep(this.rollouts.concerning(view.name, agent), view, agent);
    if (step?.action === 'install' && this.locator.holdOn(view, step.rollout)) return undefined;
    return view.host && step?.action === 'park' ? undefined : step;
  }

  async #take(home: Target, step: Step): Promise<void> {
    const { action, rollout } = step;
    const { agent } = rollout.record;
    const target = this.locator.viewOf(home, agent);
    if (action === 'remove') rollout.note(target.name, 'sending');
    if (step.action !== 'install') return this.commands.sendStep(target, step, { name: agent });
    try {
      const bundle = await this.bundles.get(step.install.bundle);
      this.checkFor(target, bundle);
      const transfer = await this.transferFor(target, agent, bundle);
      const now = this.locator.viewOf(home, agent);
      const latest = now.host === target.host ? this.#stepFor(now, agent) : undefined;
      // Reading the bundle takes time, in which anything may have changed.
      if (latest?.rollout !== rollout || latest.action !== 'install' || !now.isReachable)
        return this.review(home, agent);
      this.#needsWhole.delete(keyOf(target, agent));
      rollout.note(target.name, 'sending', { bytes: transfer.bytes.length });
      this.commands.sendStep(target, latest, { [transfer.form]: transfer.bytes, ...installArgsOf(latest, target) });
    } catch (error) {
      if (!(error instanceof MidgeError) || TRANSIENT_ERRORS.includes(error.code))
        return this.#postponeAfterError(home, agent, error);
      rollout.note(target.name, 'failed', { reason: error.message });
      this.review(home, agent);
    }
  }

  #onDone(target: Target, command: PendingCommand): void {
    const { agent, thread } = command;
    if (command.action === 'trust') this.commands.confirmTrust(target.name, command.list);
    else if (command.action === 'remove') this.rollouts.get(command.rollout)?.note(target.name, 'done');
    else this.observe(target, agent);
    // If the node reports success but its status still calls for the same order, repeating it at once would flood the link.
    const next = this.#nextFor(this.locator.viewOf(target, agent), agent);
    if (next && threadOf(next) === thread) this.#postpone(target, agent);
  }

  #onRefused(target: Target, command: PendingCommand, reason: string): void {
    const { action, agent } = command;
    if (command.action === 'install' || command.action === 'remove')
      this.rollouts.get(command.rollout)?.note(target.name, 'failed', { reason });
    else {
      this.node.notice(
        `${target.name} refused ${action === 'trust' ? 'the trust list' : `to park ${agent}`}: ${reason}`,
      );
      this.#postpone(target, agent);
    }
  }

  #postpone(target: Target, agent: string): void {
    this.#postponed.set(keyOf(target, agent), target);
    if (!this.#retry.isSet) this.#retry.set(RETRY_AFTER);
  }
}

const keyOf = ({ name }: Target, agent: string): string => `${agent}@${name}`;
