import type { Agent, Value } from './types.ts';

export type * from './types.ts';

/** Describes an agent. Make the result the default export of `agent.ts`. */
export function defineAgent<State = Record<string, Value>, Config = Record<string, Value>>(
  agent: Agent<State, Config>,
): Agent<State, Config> {
  return agent;
}
