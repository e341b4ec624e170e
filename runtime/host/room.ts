import { MidgeError } from '../base/errors.ts';
import { formatSize } from '../base/units.ts';
import type { Bundle } from '../bundle/bundle.ts';
import type { Agent } from './agent.ts';
import type { HostCore } from './core.ts';

/* Checks that a node has the storage and the heap for an agent. A refusal gives the figures. */

const NAMED_IN_A_REFUSAL = 3;

export interface Arrival {
  readonly pinned: boolean;
  /** The agent that it upgrades. */
  readonly existing?: Agent;
  /** The agent that is swapped out for it. */
  readonly evicted?: Agent;
}

export function checkStorage(core: HostCore, bundle: Bundle, arrival: Arrival): void {
  const { apps, agents } = core;
  const { existing, evicted } = arrival;
  const saved = existing ? Math.max(0, existing.stateBytes - core.savedStates.sizeOf(existing.name, 'swap')) : 0;
  const needed = (apps.has(bundle.id) ? 0 : bundle.bytes.length) + saved;
  const free = core.storage.free + (evicted ? apps.freedBy(evicted.deployment.bundle) : 0);
  if (needed <= free) return;
  const left = `${formatSize(Math.max(0, free))} of ${formatSize(core.services.profile.storage)}`;
  const numbers = `it needs ${formatSize(needed)} of storage, and ${left} is free`;
  throw noRoom(numbers, otherAgents(agents, arrival), ({ deployment }) => apps.freedBy(deployment.bundle));
}

/** Every agent must be able to wake while all the pinned ones are awake. */
export function checkHeap({ services, heaps, agents }: HostCore, memory: number, arrival: Arrival): void {
  const { pinned, existing, evicted } = arrival;
  const { heap } = services.profile;
  const sleepers = pinned ? otherAgents(agents, arrival).filter(({ deployment }) => !deployment.pinned) : [];
  const reserved = sleepers.reduce((largest, agent) => Math.max(largest, heapOf(agent)), 0);
  const free = heap - heaps.pinnedBytes(existing, evicted) - reserved;
  if (memory <= free) return;
  const takers = reserved > 0 ? 'pinned agents and room to wake the others' : 'pinned agents';
  const numbers = `it needs ${formatSize(memory)} of heap, and ${takers} leave ${formatSize(Math.max(0, free))} of ${formatSize(heap)}`;
  throw noRoom(numbers, otherAgents(agents, arrival), (agent) =>
    pinned || agent.deployment.pinned ? heapOf(agent) : 0,
  );
}

const otherAgents = (agents: HostCore['agents'], { existing, evicted }: Arrival): Agent[] =>
  [...agents.values()].filter((agent) => agent !== existing && agent !== evicted);

const heapOf = ({ app }: Agent): number => app?.program.memory ?? 0;

function noRoom(numbers: string, others: readonly Agent[], sizeOf: (agent: Agent) => number): MidgeError {
  const largest = others
    .filter((agent) => !agent.deployment.parked && sizeOf(agent) > 0)
    .sort((a, b) => sizeOf(b) - sizeOf(a))
    .slice(0, NAMED_IN_A_REFUSAL)
    .map((agent) => `${agent.name} (${formatSize(sizeOf(agent))})`);
  const advice = largest.length > 0 ? ` To make room, deploy with --swap-out and one of: ${largest.join(', ')}.` : '';
  return new MidgeError('quota', `there is no room: ${numbers}.${advice}`);
}
