import type { Failure } from '../acl/replies.ts';
import { formatSize } from '../base/units.ts';
import type { Agent } from './agent.ts';
import type { Services } from './services.ts';

/** Holds a node to its profile's storage. */
export class StorageBudget {
  /** In bytes. Whatever stores data for agents, a feature included, adds and subtracts its own. */
  used = 0;

  constructor(private readonly services: Services) {}

  get free(): number {
    const { profile, post } = this.services;
    return profile.storage - this.used - post.backlog();
  }

  /** The state's quota, or less on a nearly full node. A state that is over it already must still load, and shrink. */
  stateLimit({ stateBytes }: Agent): number {
    return Math.max(stateBytes, Math.min(this.services.profile.state, stateBytes + this.free));
  }

  /** Mail may go a little past the limit: a message is the only way to ask an agent to free some space. */
  mailRefusal(bytes: number): Failure | undefined {
    const { node, profile } = this.services;
    if (bytes <= this.free + profile.message) return undefined;
    return { code: 'quota', message: `${node} has used its ${formatSize(profile.storage)} of storage.` };
  }
}
