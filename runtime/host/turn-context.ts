import type { InformationSpace } from '../features/space/space.ts';
import type { Agent } from './agent.ts';
import type { App } from './apps.ts';
import type { Ids } from './ids.ts';
import type { Services } from './services.ts';

/** What every turn of one agent under one app has in common. */
export interface TurnContext {
  readonly services: Services;
  readonly agent: Agent;
  readonly app: App;
  readonly ids: Ids;
  readonly space: InformationSpace;
}
