import type { Agent } from './agent.ts';
import type { App } from './apps.ts';
import type { HostCore } from './core.ts';

/** What every turn of one agent under one app has in common. */
export interface TurnContext extends Pick<HostCore, 'services' | 'ids' | 'events' | 'extensions'> {
  readonly agent: Agent;
  readonly app: App;
}

export function contextOf({ services, ids, events, extensions }: HostCore, agent: Agent, app: App): TurnContext {
  return { services, ids, events, extensions, agent, app };
}
