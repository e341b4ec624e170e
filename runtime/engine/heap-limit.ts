import { KiB, MiB } from '../base/units.ts';
import { outOfMemory } from './faults.ts';
import type { Instance } from './instance.ts';
import { SCRATCH_START } from './layout.ts';
import type { Program } from './program.ts';

/** With less than this left after loading, not even a small message could be handled. */
export const LEAST_ROOM = 8 * KiB;
const LARGEST_LOAN = 8 * MiB;
/** A sleeping heap's differences can address 64 MiB. */
const LARGEST_IMAGE = 56 * MiB;
/** The allocator's top chunk must not vanish. */
const SMALLEST_TOP = 8;

/**
 * Holds an agent to its `memory`. Usually the arena's ceiling does that alone. But a full agent must be able to recover,
 * so the ceiling is raised to load stored state, and to lend room to a turn that will free some. The limit is then
 * enforced by counting the bytes in use.
 */
export class HeapLimit {
  constructor(
    private readonly instance: Instance,
    private readonly program: Program,
  ) {}

  /** Bytes in use, counting garbage that has not been collected yet. */
  get used(): number {
    const { arena } = this.instance;
    return this.program.memory - (this.program.limit - arena.top) - arena.holes().bytes;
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
    this.#moveCeiling(limit + memory + overdraft);
    build();
    const most = Math.min(memory + overdraft, Math.max(memory, this.used + LEAST_ROOM));
    this.#moveCeiling(instance.arena.top + memory);
    return () => {
      if (this.used > memory) instance.collector.collect();
      const { used } = this;
      if (used > most) throw outOfMemory(memory);
      instance.setNote('allowance', Math.min(memory + overdraft, used + LEAST_ROOM));
      instance.setNote('loadedStateSize', instance.reader.leastBytes);
      instance.setNote('ceiling', Math.max(limit, instance.arena.top + LEAST_ROOM));
      this.#moveCeiling(instance.note('ceiling'));
    };
  }

  /** @returns what to call once the turn has run, which fails it if it used the loan and freed nothing */
  lend(): () => void {
    const { instance } = this;
    const [ceiling, before] = [instance.note('ceiling'), this.used];
    this.#moveCeiling(ceiling + this.#loan);
    return () => {
      instance.collector.collect();
      if (instance.highestTop > ceiling && this.used >= before) throw outOfMemory(this.program.memory);
      this.#moveCeiling(ceiling);
    };
  }

  /** Whether a turn has kept more than it may. A heap that loaded past its limit may stay so, while its state does not grow. */
  get isPassed(): boolean {
    const { instance, program } = this;
    // Such a state would load far past the limit, and the agent could then put that room to other uses.
    const { unsharedBytes } = instance.reader;
    if (unsharedBytes > program.memory && unsharedBytes > this.used) return true;
    if (instance.arena.top <= program.limit) return false;
    const hasGrown = instance.reader.leastBytes > instance.note('loadedStateSize');
    return this.used > Math.max(program.memory, hasGrown ? 0 : instance.note('allowance'));
  }

  /**
   * Lowers the ceiling again as the agent frees room past its limit.
   * @returns whether there was any
   */
  tighten(): boolean {
    const { instance, program } = this;
    const { top, room } = instance.arena;
    const allowance = instance.note('allowance');
    const needed = allowance > program.memory ? Math.min(allowance, this.used + LEAST_ROOM) : allowance;
    const ceiling = Math.min(instance.note('ceiling'), Math.max(program.limit, top + LEAST_ROOM));
    if (needed === allowance && room <= Math.max(SMALLEST_TOP, ceiling - top)) return false;
    instance.setNote('allowance', needed);
    instance.setNote('ceiling', ceiling);
    this.#moveCeiling(ceiling);
    return true;
  }

  get #loan(): number {
    return Math.min(LARGEST_LOAN, this.program.memory / 2);
  }

  #moveCeiling(address: number): void {
    const { instance, program } = this;
    const farthest = Math.min(SCRATCH_START - KiB, program.limit - program.memory + LARGEST_IMAGE);
    instance.arena.room = Math.max(SMALLEST_TOP, Math.min(address, farthest) - instance.arena.top);
    instance.collector.plan();
  }
}
