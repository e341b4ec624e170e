import { createCore, type HostCore } from './core.ts';
import { FailingAgents } from './failing-agents.ts';
import { Hooks } from './hooks.ts';
import { Installer } from './installer.ts';
import { Lifecycle } from './lifecycle.ts';
import { LinkHook } from './link-hook.ts';
import { Probations } from './probations.ts';
import { Retries } from './retries.ts';
import { Scheduler } from './scheduler.ts';
import type { Services } from './services.ts';
import { Starter } from './starter.ts';
import { TurnCommitter } from './turn-committer.ts';

/** Everything behind `Host`. Features may use it too. */
export interface HostComponents extends HostCore {
  readonly failingAgents: FailingAgents;
  readonly scheduler: Scheduler;
  readonly lifecycle: Lifecycle;
  readonly retries: Retries;
  readonly probations: Probations;
  readonly installer: Installer;
  readonly starter: Starter;
  readonly linkHook: LinkHook;
}

/** Each component is given only earlier ones, and reaches later ones through `events`. */
export function createComponents(services: Services): HostComponents {
  const core = createCore(services);
  const failingAgents = new FailingAgents(core);
  const committer = new TurnCommitter(core);
  const scheduler = new Scheduler(core, committer);
  const hooks = new Hooks(core, committer);
  const lifecycle = new Lifecycle(core, committer, hooks);
  const retries = new Retries(services, scheduler.exclusively);
  const probations = new Probations(core, hooks, lifecycle, retries);
  const installer = new Installer(core, lifecycle);
  const starter = new Starter(lifecycle, probations, retries);
  const linkHook = new LinkHook(core);
  followTime(core);
  return { ...core, failingAgents, scheduler, lifecycle, retries, probations, installer, starter, linkHook };
}

function followTime({ services: { time }, agents, timers, mail }: HostCore): void {
  time.corrected.on((shift) => {
    for (const agent of agents.values()) timers.correct(agent, shift);
  });
  time.clockSet.on((step, ofEarlierBoots) => {
    for (const agent of agents.values()) {
      mail.followStep(agent, step, ofEarlierBoots);
      if (step !== 0) timers.followStep(agent, step);
    }
  });
}
