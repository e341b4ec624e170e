import { MidgeError } from '../../../runtime/base/errors.ts';
import { adviceOn } from './advice.ts';
import type { Progress } from './progress.ts';
import type { Rollout, RolloutRecord, RolloutState } from './rollout.ts';
import { nextWave } from './waves.ts';

export interface SteeringEvents {
  progressOf(rollout: Rollout): Progress;
  /** More devices may have it. */
  onGoingOn(rollout: Rollout): void;
  onAborted(rollout: Rollout): void;
}

/** What an operator can do to a rollout. Each does one thing, and a repeat of it is refused. */
export class Steering {
  constructor(private readonly events: SteeringEvents) {}

  /** Transfers that are under way go on. */
  pause(rollout: Rollout): void {
    this.#checkState(rollout, 'paused', ['running', 'complete']);
    rollout.pause();
  }

  resume(rollout: Rollout): void {
    this.#checkState(rollout, 'resumed', ['paused']);
    this.#goOn(rollout, {});
  }

  /**
   * Goes on after a halt. The next failure halts it again.
   * @param seen how many failures the operator knows of, so that a repeated call accepts no later ones
   */
  acceptFailures(rollout: Rollout, seen: number): void {
    this.#checkState(rollout, 'told to accept failures', ['halted']);
    const { failed } = this.events.progressOf(rollout).counts;
    if (failed !== seen) {
      const look = `Look at them with \`midge rollout status ${rollout.id}\``;
      throw new MidgeError('conflict', `the failures of rollout ${rollout.id} number ${failed}, not ${seen}. ${look}.`);
    }
    this.#goOn(rollout, { maxFailures: rollout.failures });
  }

  /** @param wave the one to stop waiting for, counted from 1, so that a repeated call skips no other */
  skipWave(rollout: Rollout, wave: number): void {
    const { id, record } = rollout;
    this.#checkState(rollout, 'told to skip a wave', ['running']);
    if (rollout.isOpen) throw new MidgeError('conflict', `rollout ${id} has no later wave to go on to.`);
    if (wave !== record.wave + 1)
      throw new MidgeError('conflict', `rollout ${id} is in wave ${record.wave + 1}, not ${wave}.`);
    this.#goOn(rollout, nextWave(rollout));
  }

  /** Devices that have it keep it. The rest stay with what earlier rollouts call for. */
  abort(rollout: Rollout): void {
    this.#checkState(rollout, 'aborted', ['running', 'complete', 'paused', 'halted']);
    rollout.update({ state: 'aborted' });
    this.events.onAborted(rollout);
  }

  #goOn(rollout: Rollout, changes: Partial<RolloutRecord>): void {
    rollout.update({ ...changes, state: 'running' });
    this.events.onGoingOn(rollout);
  }

  #checkState(rollout: Rollout, change: string, allowed: readonly RolloutState[]): void {
    if (allowed.includes(rollout.record.state)) return;
    const progress = this.events.progressOf(rollout);
    const problem = `rollout ${rollout.id} is ${progress.state}, so it cannot be ${change}.`;
    throw new MidgeError('conflict', [problem, ...adviceOn(progress)].join(' '));
  }
}
