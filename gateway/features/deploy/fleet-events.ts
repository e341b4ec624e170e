import { addressOn } from '../../../runtime/acl/address.ts';
import type { LocationRegistry } from '../locations/location-registry.ts';
import type { Deployer } from './deployer.ts';
import type { Target } from './target.ts';

/** For each device, not counting any more that were deployed to it or have travelled. */
const MOST_LISTED_AGENTS = 4096;

/** Keeps rollouts up to date as devices come, go and report. */
export function followFleet(deployer: Deployer, registry: LocationRegistry): void {
  const { gateway, rollouts, commands, resync, reconciler } = deployer;
  const { node, fleet } = gateway;
  const overfull = new WeakSet<Target>();

  const reconsider = (device: Target): void => {
    for (const rollout of rollouts.allConcerning(device.name)) if (rollout.record.state === 'running') rollout.touch();
    reconciler.review(device);
  };
  fleet.changed.on(reconsider);
  resync.finished.on(reconsider);
  resync.retryDue.on((device) => reconciler.review(device));

  // A device could make up any number of names.
  fleet.reported.on((device, agent) => {
    const { name, agents } = device;
    const isKnown = (): boolean =>
      rollouts.concerning(name, agent).length > 0 || !!registry.get(addressOn(name, agent));
    if (agents.size <= MOST_LISTED_AGENTS || isKnown()) return reconciler.observe(device, agent);
    device.noteAgent(agent, undefined);
    if (overfull.has(device)) return;
    overfull.add(device);
    node.notice(`${name} has more than ${MOST_LISTED_AGENTS} agents. The rest run, but are not listed.`);
  });

  fleet.reset.on(({ name }) => {
    commands.forget(name);
    resync.noteReset(name);
    // A rollout that once worked there failed for some other cause, which the reset may have removed.
    for (const rollout of rollouts.allConcerning(name)) {
      const outcome = rollout.outcomes.get(name);
      if (outcome?.status === 'failed' && outcome.wasDone) rollout.note(name, 'done');
    }
  });

  fleet.removing.on(({ name }) => {
    commands.forget(name);
    resync.forget(name);
    for (const rollout of rollouts.allConcerning(name)) {
      // Its place in a wave is free again.
      if (rollout.outcomes.has(name) && rollout.isStaged) deployer.reviewTargetsOf(rollout);
      rollout.forget(name);
    }
  });
}
