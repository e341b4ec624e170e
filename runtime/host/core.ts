import { toBase64 } from '../encoding/bytes.ts';
import type { Agent } from './agent.ts';
import { Apps } from './apps.ts';
import { Extensions, HostEvents } from './extension.ts';
import { Floors } from './floors.ts';
import { HeapCache } from './heap-cache.ts';
import { Ids } from './ids.ts';
import { Mailboxes } from './mailboxes.ts';
import { SavedStates } from './saved-states.ts';
import type { Services } from './services.ts';
import { StorageBudget } from './storage.ts';
import { Tasks } from './tasks.ts';
import { Timers } from './timers.ts';

/** The components that hold a host's data. `Host` builds those that act on them. */
export type HostCore = Readonly<ReturnType<typeof createCore>>;

export function createCore(services: Services) {
  const events = new HostEvents();
  const extensions = new Extensions();
  const storage = new StorageBudget(services);
  const mail = new Mailboxes(services, storage);
  return {
    services,
    events,
    extensions,
    storage,
    mail,
    agents: new Map<string, Agent>(),
    ids: new Ids(toBase64(services.randomBytes(3))),
    apps: new Apps(services, storage, events, extensions),
    floors: new Floors(services.journal),
    heaps: new HeapCache(services, storage),
    savedStates: new SavedStates(services, storage),
    timers: new Timers(services, events),
    tasks: new Tasks(services, mail, events),
  };
}

/** Moves timers and deadlines when the node's time changes. */
export function followTime({ services: { time }, agents, timers, mail }: HostCore): void {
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
