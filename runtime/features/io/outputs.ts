import { MidgeError } from '../../base/errors.ts';
import type { Manifest } from '../../bundle/manifest.ts';
import type { Value } from '../../encoding/value.ts';
import type { SliceResult } from '../../engine/slice.ts';
import type { Agent } from '../../host/agent.ts';
import type { HostCore } from '../../host/core.ts';
import { FailureRun } from '../../host/failure-run.ts';
import type { AgentTurn } from '../../host/turn.ts';
import type { Drivers, Release } from './drivers.ts';
import { grantedNames } from './grants.ts';

/** Which agent drives each output. One that loses its agent goes to its safe value. */
export class Outputs {
  readonly #writers = new Map<string, Agent>();
  /** Only for agents that have outputs. */
  readonly #failures = new Map<Agent, FailureRun>();
  /** Pending releases. A write in the same tick cancels one, so that an output does not flicker in a handover. */
  readonly #releases = new Map<string, Release>();

  constructor(
    private readonly core: HostCore,
    private readonly drivers: Drivers | undefined,
  ) {
    if (!drivers) return;
    core.events.starting.on((agent, manifest) => this.#checkFree(agent, manifest));
    core.events.settled.on((agent) => this.#review(agent));
    core.events.ran.on((agent, result) => this.#observe(agent, result));
  }

  writerOf(name: string): Agent | undefined {
    return this.#writers.get(name);
  }

  /** An agent that is being swapped out for this one is not in the way. */
  #checkFree(agent: Agent, manifest: Manifest): void {
    for (const name of grantedNames(this.drivers, manifest, 'write')) {
      const writer = this.#writers.get(name);
      if (!writer || writer === agent || writer.phase === 'stopping') continue;
      throw new MidgeError(
        'conflict',
        `${writer.name} writes "${name}", and an output has one writer. Stop it, or deploy with --swap-out ${writer.name}.`,
      );
    }
  }

  #review(agent: Agent): void {
    const held = agent.app ? grantedNames(this.drivers, agent.app.manifest, 'write') : [];
    if (this.#failures.delete(agent))
      for (const name of this.#outputsOf(agent)) {
        if (held.includes(name)) continue;
        this.#writers.delete(name);
        this.#release(name, departureOf(agent));
      }
    for (const name of held) this.#writers.set(name, agent);
    if (held.length > 0) this.#failures.set(agent, new FailureRun());
  }

  write(name: string, value: Value): void {
    this.#releases.delete(name);
    // A release that comes while this waits for the disk cancels it. Otherwise the output would come back on.
    this.core.services.journal.afterCommit(() => this.#releases.has(name) || this.drivers?.write(name, value));
  }

  #observe(agent: Agent, result: SliceResult<AgentTurn>): void {
    const verdict = this.#failures.get(agent)?.observe(agent, result);
    if (verdict === undefined) return;
    const release = { reason: `${agent.name} keeps failing: ${verdict}`, isPlanned: false };
    for (const name of this.#outputsOf(agent)) this.#release(name, release);
  }

  releaseAll(reason: string): void {
    for (const name of this.#writers.keys()) this.#release(name, { reason, isPlanned: false });
  }

  #outputsOf(agent: Agent): string[] {
    return [...this.#writers].filter(([, writer]) => writer === agent).map(([name]) => name);
  }

  /** Does not wait for a commit, since the disk may be slow or dead. */
  #release(name: string, release: Release): void {
    this.#releases.set(name, release);
    queueMicrotask(() => this.#releases.get(name) === release && this.drivers?.release(name, release));
  }
}

function departureOf({ name, app, phase, problem, deployment }: Agent): Release {
  if (problem) return { reason: `${name} cannot run: ${problem.replace(/\.$/, '')}`, isPlanned: false };
  const fate = phase === 'concluded' ? 'removed' : deployment.parked ? 'swapped out' : 'stopped';
  return { reason: app ? `this version of ${name} does not write it` : `${name} was ${fate}`, isPlanned: true };
}
