import { concatBytes, NO_BYTES } from '../encoding/bytes.ts';
import type { Snapshot } from '../engine/image.ts';
import type { Agent } from './agent.ts';
import type { Services } from './services.ts';
import type { StorageBudget } from './storage.ts';

/** Scratch space on disk. It is a cache: nothing in it outlives the process. */
export interface Spill {
  /** @returns where the bytes are, or nothing if the disk is full */
  write(bytes: Uint8Array): number | undefined;
  /** Reads them back into a buffer of their own, and frees their place. */
  take(position: number, length: number): Uint8Array;
}

/** Where a sleeping agent is on disk. Its heap comes first, then its state. */
export interface SpillLocation {
  readonly position: number;
  readonly heapBytes: number;
}

/** An agent that has had nothing to do for this long goes to sleep. */
const IDLE_BEFORE_SLEEP = 2000;
/** What two typed arrays cost beyond their contents. */
const SLEEPER_OVERHEAD = 512;

/** Keeps agents' heaps within the profile's RAM: busy ones whole, idle ones as differences, the overflow on disk. */
export class HeapCache {
  readonly #awake = new Map<Agent, number>();
  #awakeBytes = 0;
  #sleepingBytes = 0;
  /** This much is always left free, so that any sleeping agent can be woken for its turn. */
  #largestHeap = 0;

  constructor(
    private readonly services: Services,
    private readonly storage: StorageBudget,
  ) {}

  /** How much of the profile's heap is held by pinned agents other than these. */
  pinnedBytes(...except: readonly (Agent | undefined)[]): number {
    let bytes = 0;
    for (const [agent, memory] of this.#awake) if (agent.deployment.pinned && !except.includes(agent)) bytes += memory;
    return bytes;
  }

  shouldStayAwake(agent: Agent, memory: number): boolean {
    if (agent.deployment.pinned || this.#awake.has(agent)) return true;
    const isBusy = this.services.clock.monotonic() - agent.lastRanAt < IDLE_BEFORE_SLEEP;
    return isBusy && this.#awakeBytes + memory + this.#largestHeap <= this.services.profile.heap;
  }

  get hasUnpinnedAwake(): boolean {
    for (const agent of this.#awake.keys()) if (!agent.deployment.pinned) return true;
    return false;
  }

  /** Makes sure that `agent.snapshot` and `agent.state` are in RAM. */
  fetch(agent: Agent): void {
    const { spilled } = agent;
    if (!spilled) return;
    const bytes = (this.services.spill as Spill).take(spilled.position, spilled.heapBytes + agent.stateBytes);
    const words = new Int32Array(bytes.buffer, 0, spilled.heapBytes / 4);
    agent.spilled = undefined;
    agent.snapshot = spilled.heapBytes > 0 ? { isAsleep: true, words } : undefined;
    agent.state = agent.stateBytes > 0 ? bytes.subarray(spilled.heapBytes) : undefined;
    this.#sleepingBytes += sleepingCost(agent);
  }

  /** Replaces what is held for an agent. The state is kept so that a turn that leaves it unchanged writes nothing. */
  keep(agent: Agent, snapshot: Snapshot | undefined, state: Uint8Array | undefined): void {
    this.fetch(agent);
    this.#sleepingBytes -= sleepingCost(agent);
    this.storage.used += (state?.length ?? 0) - agent.stateBytes;
    agent.snapshot = snapshot;
    agent.state = state;
    agent.stateBytes = state?.length ?? 0;
    const memory = agent.app?.program.memory ?? 0;
    if (!agent.deployment.pinned) this.#largestHeap = Math.max(this.#largestHeap, memory);
    this.#awakeBytes -= this.#awake.get(agent) ?? 0;
    if (snapshot?.isAsleep === false) {
      this.#awake.set(agent, memory);
      this.#awakeBytes += memory;
      return;
    }
    this.#awake.delete(agent);
    const cost = sleepingCost(agent);
    const isSpilled = cost > 0 && this.#sleepingBytes + cost > this.services.profile.sleepers && this.#spill(agent);
    if (!isSpilled) this.#sleepingBytes += cost;
  }

  async putToSleep(agent: Agent): Promise<void> {
    if (!agent.app || agent.snapshot?.isAsleep !== false) return;
    this.keep(agent, await this.services.engine.sleep(agent.app.program, agent.snapshot), agent.state);
  }

  /** Puts to sleep those that are idle, and as many others as it takes to get back within the profile. */
  async sleepIdle(): Promise<void> {
    const { clock } = this.services;
    for (const agent of [...this.#awake.keys()]) {
      const isIdle = clock.monotonic() - agent.lastRanAt >= IDLE_BEFORE_SLEEP;
      if (!agent.deployment.pinned && (isIdle || this.isCrowded)) await this.putToSleep(agent);
    }
  }

  get isCrowded(): boolean {
    return this.#awakeBytes + this.#largestHeap > this.services.profile.heap;
  }

  #spill(agent: Agent): boolean {
    const words = agent.snapshot?.words;
    const heap = words ? new Uint8Array(words.buffer, words.byteOffset, words.byteLength) : NO_BYTES;
    const position = this.services.spill?.write(concatBytes(heap, agent.state ?? NO_BYTES));
    if (position === undefined) return false;
    agent.spilled = { position, heapBytes: heap.length };
    agent.snapshot = undefined;
    agent.state = undefined;
    return true;
  }
}

function sleepingCost({ snapshot, state }: Agent): number {
  if (snapshot?.isAsleep === false || (!snapshot && !state)) return 0;
  return SLEEPER_OVERHEAD + (snapshot?.words.byteLength ?? 0) + (state?.length ?? 0);
}
