import { toBase64 } from '../encoding/bytes.ts';
import { InputEvents } from '../features/io/input-events.ts';
import { Outputs } from '../features/io/outputs.ts';
import { AgentTransfer } from '../features/mobility/transfer.ts';
import { InformationSpace } from '../features/space/space.ts';
import type { Agent } from './agent.ts';
import { Apps } from './apps.ts';
import { FailingAgents } from './failing-agents.ts';
import { Floors } from './floors.ts';
import { HeapCache } from './heap-cache.ts';
import { Hooks } from './hooks.ts';
import { Ids } from './ids.ts';
import { Installer } from './installer.ts';
import { Lifecycle } from './lifecycle.ts';
import { Mailboxes } from './mailboxes.ts';
import { Probations } from './probations.ts';
import { Retries } from './retries.ts';
import { SavedStates } from './saved-states.ts';
import { Scheduler } from './scheduler.ts';
import type { Services } from './services.ts';
import { Tasks } from './tasks.ts';
import { Timers } from './timers.ts';
import { type Parts, TurnCommitter } from './turn-committer.ts';

/** Everything behind a host's face. */
export interface HostComponents extends Parts {
  readonly agents: Map<string, Agent>;
  readonly ids: Ids;
  readonly apps: Apps;
  readonly scheduler: Scheduler;
  readonly lifecycle: Lifecycle;
  readonly probations: Probations;
  readonly failingAgents: FailingAgents;
  readonly retries: Retries;
  readonly installer: Installer;
  readonly porter: AgentTransfer;
}

export interface HostEvents {
  onStatus(agent: Agent): void;
  /** It has come up or gone down, and must be woken. */
  onSettled(agent: Agent): void;
  isClosed(): boolean;
}

/** Makes the parts of a host, and joins them to each other. */
export function assemble(services: Services, events: HostEvents): HostComponents {
  const agents = new Map<string, Agent>();
  const wake = (agent: Agent): void => scheduler.wake(agent);
  const ids = new Ids(toBase64(services.randomBytes(3)));
  const apps = new Apps(services);
  const parts = partsOf(services, agents, apps, wake);
  const { outputs, dormitory } = parts;
  const inputEvents = new InputEvents(wake);
  if (services.drivers) services.drivers.onChange = (reading) => inputEvents.announce(reading);

  const ledger = new TurnCommitter(parts);
  const floors = new Floors(services.journal);
  const failingAgents = new FailingAgents(services, events.onStatus);
  const hooks = new Hooks(parts, ledger, ids, (agent, phase) => lifecycle.enter(agent, phase));
  const scheduler: Scheduler = new Scheduler(parts, ledger, ids, {
    onSlowedChange: events.onStatus,
    onRan(agent, result, fault) {
      outputs.observe(agent, result);
      probations.observe(agent, result, fault);
      failingAgents.observe(agent, result, fault);
    },
  });
  const lifecycle: Lifecycle = new Lifecycle(parts, apps, ledger, hooks, {
    onChange(agent) {
      failingAgents.review(agent);
      events.onStatus(agent);
    },
    onSettled(agent) {
      for (const watcher of [outputs, inputEvents, probations]) watcher.review(agent);
      events.onSettled(agent);
    },
  });
  const retries = new Retries(services, scheduler.exclusively);
  const probations: Probations = new Probations(parts, apps, floors, hooks, lifecycle, (job) =>
    retries.run('a probation', job),
  );
  const installer = new Installer(parts, agents, apps, floors, lifecycle);
  const porter = new AgentTransfer(parts, agents, apps, floors, lifecycle, probations, (job) =>
    scheduler.exclusively(async () => {
      if (!events.isClosed()) await job();
      if (dormitory.isCrowded) await dormitory.lightsOut();
    }),
  );
  return { ...parts, agents, ids, apps, scheduler, lifecycle, probations, failingAgents, retries, installer, porter };
}

function partsOf(services: Services, agents: Map<string, Agent>, apps: Apps, wake: (agent: Agent) => void): Parts {
  const { profile, post } = services;
  const mail = new Mailboxes(services);
  const dormitory = new HeapCache(services);
  const shelf = new SavedStates(services);
  const space = new InformationSpace(services, agents, mail, wake);
  const used = (): number =>
    apps.storedBytes + mail.storedBytes + dormitory.storedStateBytes + shelf.storedBytes + space.items.storedBytes;
  const freeStorage = (): number => profile.storage - used() - post.backlog();
  return {
    services,
    mail,
    dormitory,
    shelf,
    space,
    outputs: new Outputs(services),
    timers: new Timers(services, wake),
    tasks: new Tasks(services, mail, wake),
    freeStorage,
    // A state that is past its quota must still load, and shrink.
    stateLimit: (agent) => Math.max(agent.stateBytes, Math.min(profile.state, agent.stateBytes + freeStorage())),
  };
}
