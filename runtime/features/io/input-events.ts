import { matchesPattern } from '../../acl/address.ts';
import type { Value } from '../../encoding/value.ts';
import type { Agent, InternalEvent } from '../../host/agent.ts';
import type { App } from '../../host/apps.ts';
import { hasGrant } from '../../host/grants.ts';
import type { Reading } from '../../sdk/types.ts';

/** Past this many waiting changes of one input, the latest replaces the last, so that the agent ends up to date. */
const MAX_WAITING = 16;

/** The key in the agent's `inputs` that takes an input's changes, if it may read it. */
export function inputHandlerOf({ manifest, program }: App, name: string): string | undefined {
  const keys = program.outline.inputs;
  if (!hasGrant(manifest, 'io:read:', name)) return undefined;
  return keys.includes(name) ? name : keys.find((key) => matchesPattern(key, name));
}

/** Tells agents of changes to their inputs. Events are not stored: an agent that starts reads what is true then. */
export class InputEvents {
  readonly #listeners = new Set<Agent>();

  constructor(private readonly onDue: (agent: Agent) => void) {}

  /** Call it whenever an agent has come up or gone down. What changed during a swap goes to the new version. */
  review(agent: Agent): void {
    const { app } = agent;
    if (app?.program.outline.inputs.length) this.#listeners.add(agent);
    else this.#listeners.delete(agent);
    agent.removeEvents((chore) => chore.kind === 'input' && !(app && inputHandlerOf(app, chore.reading.name)));
  }

  announce(reading: Reading<Value>): void {
    const isSameInput = (chore: InternalEvent): boolean =>
      chore.kind === 'input' && chore.reading.name === reading.name;
    for (const agent of this.#listeners) {
      if (!agent.app || !inputHandlerOf(agent.app, reading.name)) continue;
      const replaced = agent.chores?.filter(isSameInput)[MAX_WAITING - 1];
      if (replaced) agent.removeEvents((chore) => chore === replaced);
      agent.addEvent({ kind: 'input', reading });
      this.onDue(agent);
    }
  }
}
