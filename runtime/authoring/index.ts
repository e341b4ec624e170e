/* The `midge-agents` package: what an agent's author imports. */

import type { Agent, Forms, Value } from './types.ts';

export { type Frame, isFrame, parseSl, type Term, type Word, writeSl } from '../fipa/sl.ts';
export { alert } from '../sdk/alert.ts';
export { metresBetween } from '../sdk/distance.ts';
export * from './initiators.ts';
export { type Itinerary, type ItineraryOptions, itinerary, type Skipped } from './itinerary.ts';
export { type Condition, checkQuery, matches, type Query } from './query.ts';
export * from './responders.ts';
export { type Terms, type Topic, type TopicOptions, topic } from './topic.ts';
export type * from './types.ts';

/** Describes an agent. Make the result the default export of `agent.ts`. */
export function defineAgent<
  State = Record<string, Value>,
  Config = Record<string, Value>,
  const All extends Forms = Forms,
>(agent: Agent<State, Config, All>): Agent<State, Config, All> {
  return agent;
}
