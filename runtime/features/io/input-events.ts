import { matchesPattern } from '../../acl/address.ts';
import type { Value } from '../../encoding/value.ts';
import type { Agent, HandlerEvent, InternalEvent } from '../../host/agent.ts';
import type { App } from '../../host/apps.ts';
import type { HostEvents } from '../../host/extension.ts';
import { hasGrant } from '../../host/grants.ts';
import type { Drivers } from './drivers.ts';
import type { Reading } from './sdk.ts';

/** Past this many waiting changes of one input, the latest replaces the last, so that the agent ends up to date. */
const MAX_WAITING = 16;

/** The key in the agent's `inputs` that takes an input's changes, if it may read it. */
function handlerOf({ manifest, program }: App, name: string): string | undefined {
  const keys = program.outline.inputs;
  if (!hasGrant(manifest, 'io:read:', name)) return undefined;
  return keys.includes(name) ? name : keys.find((key) => matchesPattern(key, name));
}

type InputEvent = HandlerEvent & { readonly input: Reading<Value> };

const isInput = (event: InternalEvent): event is InputEvent => event.kind === 'handler' && event.group === 'inputs';

/** Tells agents of changes to their inputs. Events are not stored: an agent that starts reads what is true then. */
export function announceInputs(drivers: Drivers, events: HostEvents): void {
  const listeners = new Set<Agent>();

  drivers.changed.on((reading) => {
    const isSameInput = (event: InternalEvent): boolean => isInput(event) && event.input.name === reading.name;
    for (const agent of listeners) {
      const name = agent.app && handlerOf(agent.app, reading.name);
      if (!name) continue;
      const replaced = agent.events?.filter(isSameInput)[MAX_WAITING - 1];
      if (replaced) agent.removeEvents((event) => event === replaced);
      agent.addEvent({ kind: 'handler', group: 'inputs', name, input: reading });
      events.due.emit(agent);
    }
  });

  events.settled.on((agent) => {
    const { app } = agent;
    if (app?.program.outline.inputs.length) listeners.add(agent);
    else listeners.delete(agent);
    // Changes that came during a swap go to the new version's handlers, where it has them.
    for (const event of agent.events?.filter(isInput) ?? []) {
      const name = app && handlerOf(app, event.input.name);
      if (name) event.name = name;
      else agent.removeEvents((other) => other === event);
    }
  });
}
