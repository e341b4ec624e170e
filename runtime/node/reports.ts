import { addressOf, GATEWAY, MANAGER } from '../acl/address.ts';
import type { AgentStatus } from '../host/status.ts';

export const GATEWAY_MANAGER = addressOf(MANAGER, GATEWAY);

/** What a device's manager tells the gateway's, unasked, as the content of an `inform`. */
export type StatusReport = {
  /** Agents that have changed, or `null` for one that is gone. */
  readonly agents?: Readonly<Record<string, Omit<AgentStatus, 'name'> | null>>;
  /** Something that the fleet's operators should know. */
  readonly notice?: string;
};

/** The content of the gateway's `confirm` to a device, when one of its messages has reached another device. */
export type Confirmation = [id: string, from: string, to: string];
