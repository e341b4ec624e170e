import type { Cancel } from '../base/clock.ts';
import { MidgeError } from '../base/errors.ts';
import type { Fault } from '../engine/faults.ts';
import type { SliceResult } from '../engine/slice.ts';
import type { Agent } from './agent.ts';
import type { HostCore } from './core.ts';
import { type Deployment, type Probation, tellsOfLostBundle } from './deployment.ts';
import type { Hooks } from './hooks.ts';
import type { Lifecycle } from './lifecycle.ts';
import type { Retries } from './retries.ts';
import { Streaks } from './streaks.ts';
import type { AgentTurn } from './turn.ts';

/** Progress is saved in steps of at least this, so that a device that is only ever on briefly still completes it. */
const SHORTEST_STEP = 15_000;
/** A step is timed in spans. A span does not count if the disk was failing, since no turn can run then. */
const SPANS_A_STEP = 15;
const SHORTEST_SPAN = 1000;
/** The gateway counts a device as silent once its verdict is 15 s late. */
const LONGEST_EXTENSION = 12_000;
const LONGEST_REASON = 400;

interface Watch {
  readonly streaks: Streaks;
  /** The handlers of timers whose last tick failed. */
  readonly failingTimers: Set<string>;
  cancel?: Cancel;
}

/** Watches each new version until it has run for long enough, and goes back to the last good one if it fails. */
export class Probations {
  readonly #watches = new Map<Agent, Watch>();

  constructor(
    private readonly core: HostCore,
    private readonly hooks: Hooks,
    private readonly lifecycle: Lifecycle,
    private readonly retries: Retries,
  ) {
    core.events.settled.on((agent) => this.#review(agent));
    core.events.ran.on((agent, result, fault) => this.#observe(agent, result, fault));
  }

  /**
   * Starts a stored agent. A version on probation that does not come up has failed it, unless its key is revoked.
   * No turn may be under way.
   */
  async start(agent: Agent, reason: 'boot' | 'start'): Promise<void> {
    const error = await this.lifecycle.start(agent, reason);
    const { problem, deployment } = agent;
    if (error?.code === 'storage' && problem) {
      // The store may become readable again.
      return this.retries.later(`the start of ${agent.name}`, async () => {
        const isUnchanged = agent.phase === 'stopped' && agent.problem === problem && agent.deployment === deployment;
        if (isUnchanged) await this.start(agent, 'boot');
      });
    }
    if (!error || !deployment.probation || error.code === 'untrusted') return;
    // The gateway sends a lost bundle again. Until then, an earlier version is better than none.
    if (tellsOfLostBundle(error.message) && !deployment.probation.fallback) return;
    await this.#fail(agent, `it did not start: ${error.message}`);
  }

  /** Only time spent running counts. */
  #review(agent: Agent): void {
    this.#watches.get(agent)?.cancel?.();
    this.#watches.delete(agent);
    if (agent.phase !== 'started' || !agent.deployment.probation) return;
    const watch = { streaks: new Streaks(), failingTimers: new Set<string>() };
    this.#watches.set(agent, watch);
    this.#countDown(agent, watch);
  }

  #observe(agent: Agent, { done, failed }: SliceResult<AgentTurn>, fault: Fault | undefined): void {
    const watch = agent.deployment.probation && this.#watches.get(agent);
    if (!watch) return;
    for (const turn of done) {
      watch.streaks.succeeded(turn);
      watch.failingTimers.delete(turn.handler);
    }
    if (failed?.turn.event[0] === 'timers' && fault?.code !== 'io-error') watch.failingTimers.add(failed.turn.handler);
    if (!failed || !fault || !watch.streaks.failed(failed.turn, fault)) return;
    this.#whileWatched(agent, watch, async () => {
      const reason = await watch.streaks.judge((turn) => this.#tryOnFallback(agent, turn));
      if (reason) await this.#fail(agent, reason);
    });
  }

  /** The version is good: its floor rises, and the fallback's bundle is released. */
  async pass(agent: Agent): Promise<void> {
    await this.core.floors.raise(agent.deployment, agent.name);
    this.#end(agent, agent.deployment.setback);
  }

  /** With no good version to go back to, the agent runs on, and the failure is only reported. */
  async #fail(agent: Agent, why: string): Promise<void> {
    const { version, tag, probation } = agent.deployment;
    const setback = { version, tag, reason: why.slice(0, LONGEST_REASON).toWellFormed() };
    const fallback = probation?.fallback;
    const hasGoneBack = fallback && (await this.#goBack(agent, { ...fallback, setback }, probation));
    if (!hasGoneBack) this.#end(agent, setback);
    const outcome = hasGoneBack ? `Went back to ${fallback.version}.` : 'There is no good version to go back to.';
    this.core.services.log.add(agent.name, 'error', `${version} failed its probation: ${why} ${outcome}`);
  }

  async #goBack(agent: Agent, fallback: Deployment, { timers }: Probation): Promise<boolean> {
    const { savedStates } = this.core;
    const failed = agent.deployment;
    const restored = { ...fallback, stopped: failed.stopped };
    try {
      const app = await this.core.apps.loadStored(fallback.bundle);
      const state = (await savedStates.get(agent.name, 'swap'))?.state;
      const raiseFloor = await this.core.floors.prepareRaise(restored, agent.name);
      const swap = await this.lifecycle.rehearseSwap(agent, app, restored, { reason: 'rollback', state });
      savedStates.put(agent.name, 'rollback', failed.version, swap.replacedState);
      this.core.timers.revive(agent, timers);
      this.core.apps.release(failed.bundle);
      raiseFloor();
      swap.commit(restored);
      return true;
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      return false;
    }
  }

  #end(agent: Agent, setback: Deployment['setback']): void {
    const { probation } = agent.deployment;
    if (!probation) return;
    if (probation.fallback) this.core.apps.release(probation.fallback.bundle);
    this.lifecycle.amend(agent, { probation: null, setback });
    this.#review(agent);
  }

  /** @param elapsed how many milliseconds of this step have passed */
  #countDown(agent: Agent, watch: Watch, elapsed = 0): void {
    const { journal } = this.core.services;
    const { left } = agent.deployment.probation as Probation;
    const step = Math.min(left, Math.max(SHORTEST_STEP, Math.ceil(left / 10)));
    const span = Math.min(step - elapsed, Math.max(SHORTEST_SPAN, Math.ceil(step / SPANS_A_STEP)));
    const couldRun = !journal.trouble;
    this.#after(span, agent, watch, async () => {
      const total = couldRun && !journal.trouble ? elapsed + span : elapsed;
      if (total < step) return this.#countDown(agent, watch, total);
      if (step === left) return this.#conclude(agent, watch, LONGEST_EXTENSION);
      this.lifecycle.amend(agent, { probation: { ...(agent.deployment.probation as Probation), left: left - step } });
      this.#countDown(agent, watch);
    });
  }

  /** A timer whose last tick failed gets a little longer to show whether it always does. */
  async #conclude(agent: Agent, watch: Watch, extension: number): Promise<void> {
    if (watch.failingTimers.size === 0 || extension <= 0) return this.pass(agent);
    const { journal } = this.core.services;
    this.#after(SHORTEST_SPAN, agent, watch, () =>
      this.#conclude(agent, watch, journal.trouble ? extension : extension - SHORTEST_SPAN),
    );
  }

  #after(milliseconds: number, agent: Agent, watch: Watch, job: () => Promise<void>): void {
    watch.cancel = this.core.services.clock.after(milliseconds, () => this.#whileWatched(agent, watch, job));
  }

  #whileWatched(agent: Agent, watch: Watch, job: () => Promise<void>): void {
    this.retries.run('a probation', async () => (this.#watches.get(agent) === watch ? job() : undefined));
  }

  async #tryOnFallback(agent: Agent, turn: AgentTurn): Promise<boolean | undefined> {
    const fallback = agent.deployment.probation?.fallback;
    const app = fallback && (await this.core.apps.loadStored(fallback.bundle).catch(() => undefined));
    if (!app) return undefined;
    const saved = await this.core.savedStates.get(agent.name, 'swap');
    return this.hooks.wouldSucceed(agent, app, fallback, saved?.state, turn);
  }
}
