import { type ValueObject, withoutUndefined } from '../../../runtime/encoding/value.ts';
import { DEFAULT_PROBATION } from '../../../runtime/host/deployment.ts';
import type { InstallStep, Step } from './next-step.ts';
import type { Target } from './target.ts';

/* Encodes a step as an order, in the fewest bytes. */

/** The order's `replyWith`, which a node also takes as an install's tag. */
export const threadOf = (step: Step): string =>
  step.action === 'install' ? step.tag : `${step.action}${step.rollout.id}`;

/** The rest of an install order, without whatever the node would assume. */
export function termsOf({ rollout, install, config, pinned }: InstallStep, target: Target): ValueObject {
  const { agent } = rollout.record;
  const running = target.agents.get(agent);
  const rollback = install.rollbacks.find(({ from }) => from === running?.bundle || !running)?.order;
  return withoutUndefined({
    name: agent === install.app ? undefined : agent,
    config,
    pinned: target.host ? undefined : pinned,
    probation: install.probation === DEFAULT_PROBATION ? undefined : install.probation,
    swapOut: (!target.host && install.swapOut) || undefined,
    rollback,
  });
}
