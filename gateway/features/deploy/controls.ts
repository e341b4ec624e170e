import { MidgeError } from '../../../runtime/base/errors.ts';
import { adviceOn } from './advice.ts';
import type { Deployer } from './deployer.ts';
import type { Rollout, RolloutState } from './rollout.ts';
import { nextWave } from './waves.ts';

/* What an operator can do to a rollout. Each is refused if it is repeated. */

/** Transfers that are under way go on. */
export function pause(deployer: Deployer, rollout: Rollout): void {
  checkState(deployer, rollout, 'paused', ['running', 'complete']);
  rollout.pause();
}

export function resume(deployer: Deployer, rollout: Rollout): void {
  checkState(deployer, rollout, 'resumed', ['paused']);
  deployer.advance(rollout, { state: 'running' });
}

/**
 * Goes on after a halt. The next failure halts it again.
 * @param seen how many failures the operator knows of, so that a repeated call accepts no later ones
 */
export function acceptFailures(deployer: Deployer, rollout: Rollout, seen: number): void {
  checkState(deployer, rollout, 'told to accept failures', ['halted']);
  const { failed } = deployer.progressOf(rollout).counts;
  if (failed !== seen) {
    const look = `Look at them with \`midge rollout status ${rollout.id}\``;
    throw new MidgeError('conflict', `the failures of rollout ${rollout.id} number ${failed}, not ${seen}. ${look}.`);
  }
  deployer.advance(rollout, { state: 'running', maxFailures: rollout.failures });
}

/** @param wave the one to stop waiting for, counted from 1, so that a repeated call skips no other */
export function skipWave(deployer: Deployer, rollout: Rollout, wave: number): void {
  const { id, record } = rollout;
  checkState(deployer, rollout, 'told to skip a wave', ['running']);
  if (rollout.isOpen) throw new MidgeError('conflict', `rollout ${id} has no later wave to go on to.`);
  if (wave !== record.wave + 1)
    throw new MidgeError('conflict', `rollout ${id} is in wave ${record.wave + 1}, not ${wave}.`);
  deployer.advance(rollout, nextWave(rollout));
}

/** Devices that have it keep it. The rest stay with what earlier rollouts call for. */
export function abort(deployer: Deployer, rollout: Rollout): void {
  checkState(deployer, rollout, 'aborted', ['running', 'complete', 'paused', 'halted']);
  rollout.update({ state: 'aborted' });
  deployer.withdrawOrders(rollout);
}

function checkState(deployer: Deployer, rollout: Rollout, change: string, allowed: readonly RolloutState[]): void {
  if (allowed.includes(rollout.record.state)) return;
  const progress = deployer.progressOf(rollout);
  const problem = `rollout ${rollout.id} is ${progress.state}, so it cannot be ${change}.`;
  throw new MidgeError('conflict', [problem, ...adviceOn(progress)].join(' '));
}
