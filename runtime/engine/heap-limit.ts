import { KiB, MiB } from '../base/units.ts';
import { outOfMemory } from './faults.ts';
import type { Instance } from './instance.ts';
import { SCRATCH_START } from './layout.ts';
import type { Program } from './program.ts';

/** With less than this left after loading, not even a small message could be handled. */
export const LEAST_ROOM = 8 * KiB;
const LARGEST_LOAN = 8 * MiB;
/** A sleeper's differences can address 64 MiB. */
const LARGEST_IMAGE = 56 * MiB;
/** The allocator's top chunk must not vanish. */
const SMALLEST_TOP = 8;

/**
 * Holds an agent to its `memory`. As a rule the fence does that alone. But a limit must not strand an agent, so the fence
 * moves out for two things: loading stored state, and a turn that needs room in order to free some. What lies past the
 * usual fence is then held to the limit by counting.
 */
export class HeapLimit {
  constructor(
    private readonly instance: Instance,
    private readonly program: Program,
  ) {}

  /** Bytes in use, counting garbage that has not been collected yet. */
  get used(): number {
    const { fence } = this.instance;
    return this.program.memory - (this.program.limit - fence.top) - fence.holes().bytes;
  }

  /** Whether a turn that ran out of memory may have lacked only a loan. */
  get isNearlyFull(): boolean {
    return this.program.memory - this.used < this.#loan;
  }

  /**
   * Makes room for `build` to load a state, and then for an `upgrade` hook to make a new one beside it.
   * @param overdraft how far the state may take the heap past its limit
   * @returns what to call once the turn has run and its state has been read
   */
  restore(overdraft: number, build: () => void): () => void {
    const { instance } = this;
    const { memory, limit } = this.program;
    // The default state is still there, and may be as large again.
    this.#moveFence(limit + memory + overdraft);
    build();
    const most = Math.min(memory + overdraft, Math.max(memory, this.used + LEAST_ROOM));
    this.#moveFence(instance.fence.top + memory);
    return () => {
      if (this.used > memory) instance.collector.collect();
      const { used } = this;
      if (used > most) throw outOfMemory(memory);
      instance.setNote('allowance', Math.min(memory + overdraft, used + LEAST_ROOM));
      instance.setNote('loadedStateSize', instance.stateSize);
      instance.setNote('fence', Math.max(limit, instance.fence.top + LEAST_ROOM));
      this.#moveFence(instance.note('fence'));
    };
  }

  /** @returns what to call once the turn has run, which fails it if it used the loan and freed nothing */
  lend(): () => void {
    const { instance } = this;
    const [fence, before] = [instance.note('fence'), this.used];
    this.#moveFence(fence + this.#loan);
    return () => {
      instance.collector.collect();
      if (instance.highestTop > fence && this.used >= before) throw outOfMemory(this.program.memory);
      this.#moveFence(fence);
    };
  }

  /** Whether a turn has kept more than it may. A heap that loaded past its limit may stay so, while its state does not grow. */
  get isPassed(): boolean {
    const { instance, program } = this;
    // Such a state would load far past the limit, and the agent could then put that room to other uses.
    const { unsharedStateBytes } = instance;
    if (unsharedStateBytes > program.memory && unsharedStateBytes > this.used) return true;
    if (instance.fence.top <= program.limit) return false;
    const hasGrown = instance.stateSize > instance.note('loadedStateSize');
    return this.used > Math.max(program.memory, hasGrown ? 0 : instance.note('allowance'));
  }

  /**
   * Takes back for good whatever room past the limit the agent has stopped using.
   * @returns whether there was any
   */
  tighten(): boolean {
    const { instance, program } = this;
    const { top, room } = instance.fence;
    const allowance = instance.note('allowance');
    const needed = allowance > program.memory ? Math.min(allowance, this.used + LEAST_ROOM) : allowance;
    const fence = Math.min(instance.note('fence'), Math.max(program.limit, top + LEAST_ROOM));
    if (needed === allowance && room <= Math.max(SMALLEST_TOP, fence - top)) return false;
    instance.setNote('allowance', needed);
    instance.setNote('fence', fence);
    this.#moveFence(fence);
    return true;
  }

  get #loan(): number {
    return Math.min(LARGEST_LOAN, this.program.memory / 2);
  }

  #moveFence(address: number): void {
    const { instance, program } = this;
    const farthest = Math.min(SCRATCH_START - KiB, program.limit - program.memory + LARGEST_IMAGE);
    instance.fence.room = Math.max(SMALLEST_TOP, Math.min(address, farthest) - instance.fence.top);
    instance.collector.plan();
  }
}
