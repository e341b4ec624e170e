import { MidgeError } from '../base/errors.ts';
import { formatSize, KiB, MiB } from '../base/units.ts';
import type { Value } from '../encoding/value.ts';
import { type AddOn, type Declaration, type Guest, type Outline, REGISTER } from '../sdk/abi.ts';
import { LOCAL_TIME } from '../sdk/globals.ts';
import type { Batch } from './batch.ts';
import { Fault } from './faults.ts';
import { LEAST_ROOM } from './heap-limit.ts';
import { difference, ImageShape, type Snapshot } from './image.ts';
import type { Instance } from './instance.ts';
import { IntlCalls } from './intl.ts';
import { HEAP_START } from './layout.ts';
import type { Turn } from './slice.ts';

/** The file name that a bundle's code has in stack traces. */
const BUNDLE_FILE = 'bundle.js';
const MOST_LOADING_ROOM = 48 * MiB;

/** A line for the log, followed by those frames of a stack trace that are in the agent's own code. */
export function withTrace(line: string, trace: string): string {
  const frames = trace.split('\n').filter((frame) => frame.includes(BUNDLE_FILE));
  return [line, ...frames.slice(0, 8)].join('\n');
}

export interface Source {
  readonly code: string;
  readonly memory: number;
  /** What the node's features add inside QuickJS. */
  readonly guests: readonly Guest[];
}

/** A bundle's code, loaded once for all the agents that run it. */
export interface Program {
  readonly memory: number;
  readonly loadedBytes: number;
  readonly outline: Outline;
  readonly intl: IntlCalls;
  /** Read these with `declared`. */
  readonly declarations: ReadonlyMap<string, unknown>;
  readonly members: readonly AddOn[];
  readonly shape: ImageShape;
  readonly base: Int32Array;
  /** The heap of an agent that has not run yet. */
  readonly fresh: Snapshot;
  /** The address at which the heap must end. */
  readonly limit: number;
}

/** Compiling takes about twice the heap that the code then keeps, so its limit is applied only after loading. */
export function loadProgram(batch: Batch, { code, memory, guests }: Source, now: () => number): Program {
  const { instance } = batch;
  let outline: Outline | undefined;
  const unchecked = new Map<Declaration, Value | undefined>();
  const syscall: Turn['syscall'] = (name, args) => {
    if (name === 'log') return undefined;
    if (name !== 'define') return { code: 'denied', message: 'Timers and messages must wait for a handler or hook.' };
    const groups = args.read(0, 'the list of handlers', 64 * KiB);
    if (groups) outline = outlineFrom(groups);
    for (const { declares } of guests)
      if (declares) unchecked.set(declares, args.readProperty(1, declares.key, declares.maxBytes));
    return undefined;
  };
  instance.heldHeap = undefined;
  instance.reset();
  instance.arena.room = Math.min(MOST_LOADING_ROOM, 3 * memory + 512 * KiB);
  instance.collector.plan();
  const intl = new IntlCalls();
  const members = [LOCAL_TIME, ...guests.flatMap(({ ctx }) => ctx ?? [])];
  instance.addOns.members = members;
  batch.enter({ syscall, now }, intl);
  instance.meter.start(500 + (5 * code.length) / KiB);
  instance.addOns.preloadAfter(() => {
    instance.runScript(code, BUNDLE_FILE);
    // The agent is registered, so the function that takes it need not stay in the heap.
    instance.runScript(`Reflect.deleteProperty(this, '${REGISTER}')`, 'midge');
  });
  instance.collector.collect();
  instance.meter.stop();
  if (!outline) throw new MidgeError('bad-bundle', 'it has no agent. Write `export default defineAgent({ ... })`.');
  const declarations = new Map<string, unknown>();
  for (const [{ key, check }, value] of unchecked) if (value !== undefined) declarations.set(key, check(value));
  return { outline, intl, members, declarations, ...freeze(instance, memory) };
}

function freeze(instance: Instance, memory: number): Omit<Program, 'outline' | 'intl' | 'declarations' | 'members'> {
  const { arena, words } = instance;
  const holes = arena.holes();
  const loadedBytes = arena.top - HEAP_START - holes.bytes;
  if (loadedBytes + LEAST_ROOM > memory) {
    const enough = Math.ceil((loadedBytes * 1.25) / (64 * KiB)) * 64;
    throw new Fault(
      'out-of-memory',
      `it takes ${formatSize(loadedBytes)} once loaded, which leaves no room in ${formatSize(memory)}. ` +
        `Set "memory" in agent.json to "${enough}KiB" or more.`,
    );
  }
  const shape = new ImageShape(holes.spans);
  instance.collector.plugHoles();
  arena.room = memory - loadedBytes;
  instance.collector.plan();
  instance.setNote('usedWhenCollected', arena.top);
  instance.setNote('ceiling', arena.top + arena.room);
  const base = new Int32Array(shape.lengthAt(arena.top));
  shape.copyOut(words, base);
  const fresh = { isAsleep: true, words: difference(base, base) };
  return { memory, loadedBytes, shape, base, fresh, limit: arena.top + arena.room };
}

function outlineFrom(groups: unknown): Outline {
  const [hook, action, on, timers, inputs] = [0, 1, 2, 3, 4].map((index) => {
    const names: unknown = Array.isArray(groups) && groups[index];
    return Array.isArray(names) ? names.map(String) : [];
  }) as [string[], string[], string[], string[], string[]];
  return { hook, action, on, timers, inputs };
}
