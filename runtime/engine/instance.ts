import { MidgeError, refuse } from '../base/errors.ts';
import { KiB, MiB } from '../base/units.ts';
import { utf8 } from '../encoding/bytes.ts';
import { encodeState } from '../encoding/state.ts';
import type { Value } from '../encoding/value.ts';
import { type Answer, REGISTER, type Syscall, type TurnEvent } from '../sdk/abi.ts';
import { prelude } from '../sdk/prelude.ts';
import { Fence } from './fence.ts';
import { HeapReader, type Thrown, tooLarge } from './heap-reader.ts';
import { HeapView } from './heap-view.ts';
import { ImageShape } from './image.ts';
import { InputWriter } from './input-writer.ts';
import { Attempt, Context, HEAP_START, JsObject, MEMORY_BYTES, Notes, Runtime, Scratch, Tag } from './layout.ts';
import { checkLayout, SELF_CHECK_TIME } from './layout-check.ts';
import { hasLostBuiltin } from './lost-builtins.ts';
import { Cost, Meter } from './meter.ts';
import { PendingError } from './pending-error.ts';
import { attachProbes } from './probes.ts';
import { type Callbacks, type Instantiated, instantiate, type QuickJs } from './quickjs.ts';
import { Rejections } from './rejections.ts';
import { StateBuilder } from './state-builder.ts';

/** The arguments of a syscall. They are still in the agent's heap, and are copied out only when asked for. */
export interface Arguments {
  read(index: number, label: string, limit: number, wrappers?: number): Value | undefined;
  /** Reads one property, and leaves the rest of the object unread. */
  readProperty(index: number, key: string, limit: number): Value | undefined;
  /** Refuses anything but text. */
  readText(index: number, limit: number): string;
  readThrown(index: number): Thrown;
  /** Reading is charged for, and so is the answer. Any other work that is not small and fixed must be too. */
  readonly meter: Pick<Meter, 'charge'>;
}

/** Whoever is running code in the instance. */
export interface Caller {
  syscall(name: Syscall, args: Arguments): Answer;
  now(): number;
}

/** The guest threw, and did not catch it. */
export class GuestError extends Error {
  constructor(readonly thrown: Thrown) {
    super(thrown.message);
  }
}

/** About 1,400 calls deep. With more, the host's own stack would run out first. */
const STACK_BYTES = 256 * KiB;
/** Garbage up to this much may go to sleep with an agent: collecting takes longer than a turn. */
const TOLERATED_GARBAGE = 2 * KiB;
const BRANCHES_BETWEEN_POLLS = 2000;
const JOBS_BETWEEN_POLLS = 64;
const LONGEST_SYSCALL_NAME = 32;
const STRICT = 1 << 3;
const STATE_IN_RESTORE = 3;

const NO_MEMORY: Thrown = { message: 'out of memory', stack: '' };
const NOBODY: Caller = { syscall: () => undefined, now: () => SELF_CHECK_TIME };

/** One copy of QuickJS. It holds whichever image was last copied in, and knows nothing of agents. */
export class Instance implements Callbacks, Arguments {
  readonly words: Int32Array;
  readonly fence: Fence;
  readonly meter: Meter;
  hasRunOutOfMemory = false;
  /** The trace of a stack overflow may not fit the heap, and the error that is thrown then blames memory. */
  hasRunOutOfStack = false;
  readonly rejections = new Rejections();

  private readonly c: QuickJs;
  readonly #bytes: Uint8Array;
  readonly #runtime: number;
  readonly #context: number;
  readonly #heap: HeapView;
  readonly #pendingError: PendingError;
  readonly #reader: HeapReader;
  readonly #writer: InputWriter;
  // Handles made before any image is taken, and so the same in all of them.
  readonly #input: number;
  readonly #kernel: number;
  readonly #blank: Int32Array;
  /** The runtime's own, which keeps count of what it will free. */
  readonly #malloc: (state: number, bytes: number) => number;
  #caller = NOBODY;
  #argumentSlots = 0;
  #hasLostWork = false;

  static async create(wasm: WebAssembly.Module): Promise<Instance> {
    let target: Instance | undefined;
    const parts = await instantiate(wasm, {
      callHost: (slots) => target?.callHost(slots) ?? 0,
      shouldInterrupt: () => target?.shouldInterrupt() ?? false,
      allocationFailed: (stackPointer) => target?.allocationFailed(stackPointer),
      now: () => target?.now() ?? SELF_CHECK_TIME,
    });
    target = new Instance(parts);
    return target;
  }

  private constructor({ c, memory: wasmMemory, table, fuel }: Instantiated) {
    const memory = wasmMemory.buffer;
    this.c = c;
    this.words = new Int32Array(memory);
    this.#bytes = new Uint8Array(memory);
    this.fence = new Fence(new Uint32Array(memory));
    this.meter = new Meter(fuel);
    this.#runtime = c._QTS_NewRuntime();
    this.#context = c._QTS_NewContext(this.#runtime, 0);
    this.#heap = new HeapView(memory, this.#runtime, this.meter);
    this.#pendingError = new PendingError(memory, this.#runtime);
    checkLayout(this.#heap, this.fence, this.#runtime, this.#context);
    this.#reader = new HeapReader(this.#heap, this.#context, this.meter);
    this.#writer = new InputWriter(this.#bytes.subarray(Scratch.input));
    attachProbes(table, wasmMemory, this.#runtime, this.#trackRejection.bind(this));
    this.#malloc = table.get(this.#heap.word(this.#runtime + Runtime.malloc));
    this.fence.room = MiB;
    // Drops the source text that QuickJS keeps for each function. Line numbers stay.
    this.#bytes[this.#runtime + Runtime.stripFlags] = 1;
    c._QTS_RuntimeSetMaxStackSize(this.#runtime, STACK_BYTES);
    c._QTS_RuntimeEnableInterruptHandler(this.#runtime);
    this.#input = c._QTS_NewArrayBuffer(this.#context, Scratch.input, MEMORY_BYTES - Scratch.input);
    const setUp = this.#evaluate(`(host) => (${prelude})(host, '${REGISTER}')`, 'midge');
    this.#kernel = this.#call(setUp, c._QTS_NewFunction(this.#context, 0, 4, 0, 0));
    this.#free(setUp);
    const shape = new ImageShape([]);
    this.#blank = new Int32Array(shape.lengthAt(this.fence.top));
    shape.copyOut(this.words, this.#blank);
  }

  /** Goes back to a context that holds only the prelude. */
  reset(): void {
    new ImageShape([]).copyIn(this.#blank, this.words);
  }

  /** Says who answers the code that runs next, and starts the account of that run. */
  serve(caller: Caller): void {
    this.#caller = caller;
    this.#hasLostWork = false;
    this.hasRunOutOfMemory = false;
    this.hasRunOutOfStack = false;
    this.words[Scratch.highestTop >> 2] = 0;
    this.rejections.clear();
  }

  /** The highest that the heap has reached in this run. */
  get highestTop(): number {
    return this.#heap.word(Scratch.highestTop);
  }

  runScript(code: string, file: string): void {
    this.#free(this.#evaluate(code, file));
    this.#runJobs();
    const [unhandled] = this.rejections.unhandled;
    if (unhandled) throw new GuestError(unhandled);
  }

  /** Calls a function, given as source text, with the prelude's kernel. */
  install(source: string): void {
    const installer = this.#evaluate(`(${source})`, 'midge');
    this.#free(this.#call(installer, this.#kernel));
    this.#free(installer);
  }

  /**
   * Hands an event to the agent, and runs until it has nothing left to do.
   * @param loadState is handed the building of a `restore` event's state, to run when it has made room
   */
  dispatch(event: TurnEvent, loadState?: (build: () => void) => void): void {
    const input = this.#checked(
      this.#toGuest(loadState ? (event as readonly unknown[]).with(STATE_IN_RESTORE, undefined) : event),
    );
    loadState?.(() => this.#buildState(this.#elementSlot(input, STATE_IN_RESTORE), event[STATE_IN_RESTORE] as Value));
    this.#free(this.#call(this.#elementSlot(this.#kernel, 0), input));
    this.#free(input);
    this.#runJobs();
    const isDamaged = this.hasRunOutOfMemory && hasLostBuiltin(this.#heap, this.#runtime);
    if (this.#hasLostWork || isDamaged) throw new GuestError(NO_MEMORY);
  }

  /** @param limit for the state as it is stored */
  readState(limit: number): Value {
    const state = this.#reader.read(this.#stateSlot(), 'state', limit) as Value;
    if (this.#reader.mostBytes > limit && encodeState(state).length > limit) throw tooLarge('state', limit);
    return state;
  }

  checkState(limit: number): void {
    this.#reader.check(this.#stateSlot(), 'state', limit);
    if (this.#reader.mostBytes > limit) this.readState(limit);
  }

  /** Just after the state was read or checked: a rough size, in which all numbers count the same. */
  get stateSize(): number {
    return this.#reader.leastBytes;
  }

  /** Just after the state was read or checked: see `HeapReader.unsharedBytes`. */
  get unsharedStateBytes(): number {
    return this.#reader.unsharedBytes;
  }

  /** `Math.random` would otherwise repeat in every copy of an image. */
  seed(eightBytes: Uint8Array): void {
    this.#bytes.set(eightBytes, this.#context + Context.randomState);
  }

  /** Frees cyclic garbage. QuickJS would not, because it cannot tell how full the heap is. */
  collect(): void {
    this.#collectAtNextObject();
    const object = this.c._QTS_NewObject(this.#context);
    if (object !== 0) this.#free(object);
    this.planCollection();
  }

  prepareTurn(): Attempt {
    if (this.#isCollectionDue) this.collect();
    const attempt = this.note('attempt') as Attempt;
    this.setNote('attempt', Attempt.first);
    return attempt;
  }

  /**
   * Rids the heap of what a sleeper need not keep: garbage, and the contents of free blocks.
   * @param ownStart where the loaded code ends and the agent's own data begins
   */
  tidy(ownStart: number): void {
    const { fence } = this;
    let holes = fence.holes();
    const before = this.note('usedWhenCollected');
    if (fence.top - holes.bytes - before > Math.max(TOLERATED_GARBAGE, (before - ownStart) / 4)) {
      this.collect();
      holes = fence.holes();
      this.setNote('usedWhenCollected', fence.top - holes.bytes);
    }
    for (const [start, end] of holes.spans) this.words.fill(0, start >> 2, end >> 2);
  }

  /** Again at half of the room that is left, or sooner in a large heap: garbage makes images slow to copy. */
  planCollection(): void {
    const { top, room } = this.fence;
    const growth = Math.max(64 * KiB, (top - this.#runtime) >> 1);
    this.setNote('collectAt', top + Math.min(room >> 1, growth));
  }

  /** Takes every free chunk below the top, so that all the room that an agent gets is in one piece. */
  plugHoles(): void {
    this.fence.room = 8;
    // Largest first, each request fits one chunk exactly, so nothing is written inside a hole.
    for (const size of this.fence.holes().sizes.sort((a, b) => b - a)) this.c._malloc(size - 4);
  }

  note(name: keyof typeof Notes): number {
    return this.#heap.word(Notes[name]);
  }

  setNote(name: keyof typeof Notes, value: number): void {
    this.words[Notes[name] >> 2] = value;
  }

  read(index: number, label: string, limit: number, wrappers?: number): Value | undefined {
    return this.#reader.read(this.#argumentSlot(index), label, limit, wrappers);
  }

  readProperty(index: number, key: string, limit: number): Value | undefined {
    const slot = this.#argumentSlot(index);
    const property =
      this.#heap.tag(slot) === Tag.object ? this.#heap.findOwnSlot(this.#heap.word(slot), key) : undefined;
    return property === undefined ? undefined : this.#reader.read(property, key, limit);
  }

  readText(index: number, limit: number): string {
    const text = this.read(index, 'the text', limit);
    return typeof text === 'string' ? text : refuse('expected text.');
  }

  readThrown(index: number): Thrown {
    return this.#reader.readThrown(this.#argumentSlot(index));
  }

  callHost(slots: number): number {
    this.#argumentSlots = slots;
    this.meter.charge(Cost.syscall);
    // An agent can get hold of the host function, and pass it anything.
    if (!this.#heap.isText(slots)) return 0;
    const answer = this.#caller.syscall(this.#heap.text(slots, LONGEST_SYSCALL_NAME) as Syscall, this);
    if (answer === undefined) return 0;
    const handle = this.#toGuest(answer);
    // No handle would read as `undefined`, and the agent would go on with a wrong answer.
    this.#hasLostWork ||= handle === 0;
    return handle;
  }

  shouldInterrupt(): boolean {
    this.words[(this.#context + Context.interruptCounter) >> 2] = BRANCHES_BETWEEN_POLLS;
    if (this.#isCollectionDue) {
      this.#collectAtNextObject();
      this.planCollection();
    }
    return this.meter.isSpent;
  }

  allocationFailed(stackPointer: number): void {
    this.hasRunOutOfStack ||= HEAP_START - stackPointer > STACK_BYTES - 2 * KiB;
    this.hasRunOutOfMemory = true;
    this.words[Scratch.highestTop >> 2] = this.fence.top + this.fence.room;
    this.#pendingError.protect();
  }

  now(): number {
    return this.#caller.now();
  }

  #trackRejection(promise: bigint, reason: bigint, isHandled: boolean): void {
    if (isHandled) this.rejections.markHandled(promise);
    else
      this.rejections.add(promise, () => {
        new BigInt64Array(this.words.buffer, Scratch.value, 1)[0] = reason;
        return this.#reader.readThrown(Scratch.value);
      });
  }

  get #isCollectionDue(): boolean {
    return this.fence.top > this.note('collectAt');
  }

  #runJobs(): void {
    const { c } = this;
    for (this.#noteDroppedJob(); c._QTS_IsJobPending(this.#runtime); this.#noteDroppedJob()) {
      if (this.shouldInterrupt()) throw new GuestError({ message: 'interrupted', stack: '' });
      const jobs = this.hasRunOutOfMemory ? 1 : JOBS_BETWEEN_POLLS;
      // A count of the jobs that ran, or what one of them threw.
      const result = this.#checked(c._QTS_ExecutePendingJob(this.#runtime, jobs, Scratch.argumentPointers));
      if (this.#heap.tag(result) !== Tag.int) throw new GuestError(this.#reader.readThrown(result));
      this.#free(result);
    }
  }

  /** Without memory for a promise's job, QuickJS drops the job, and leaves an error that nothing will catch. */
  #noteDroppedJob(): void {
    this.#hasLostWork ||= this.hasRunOutOfMemory && this.#pendingError.exists;
  }

  #buildState(slot: number, state: Value): void {
    const builder = new StateBuilder(this.words, {
      decodeInto: (target, part) => {
        const handle = this.#checked(this.#toGuest(part));
        this.#bytes.copyWithin(target, handle, handle + 8);
        this.c._free(handle);
      },
      allocate: (bytes) => {
        const address = this.#malloc(this.#runtime + Runtime.mallocState, bytes);
        if (address === 0) throw new GuestError(NO_MEMORY);
        return address;
      },
    });
    this.meter.exempt(() => builder.build(slot, state));
  }

  #evaluate(code: string, file: string): number {
    const source = utf8(`${code}\0`);
    this.#bytes.set(source, Scratch.input);
    this.#bytes.set(utf8(`${file}\0`), Scratch.fileName);
    return this.#checked(
      this.c._QTS_Eval(this.#context, Scratch.input, source.length - 1, Scratch.fileName, 0, STRICT),
    );
  }

  #call(callee: number, argument: number): number {
    this.words[Scratch.argumentPointers >> 2] = argument;
    return this.#checked(
      this.c._QTS_Call(this.#context, callee, this.c._QTS_GetUndefined(), 1, Scratch.argumentPointers),
    );
  }

  #toGuest(value: unknown): number {
    this.meter.charge(this.#writer.write(value) * Cost.byte);
    return this.c._QTS_bjson_decode(this.#context, this.#input);
  }

  /** A null pointer means that the heap was too full even for the handle. */
  #checked(handle: number): number {
    if (handle !== 0 && this.#heap.tag(handle) !== Tag.exception) return handle;
    const thrown = handle && this.c._QTS_ResolveException(this.#context, handle);
    throw new GuestError(thrown ? this.#reader.readThrown(thrown) : NO_MEMORY);
  }

  #free(handle: number): void {
    this.c._QTS_FreeValuePointer(this.#context, handle);
  }

  #collectAtNextObject(): void {
    this.words[(this.#runtime + Runtime.collectorThreshold) >> 2] = 0;
  }

  #elementSlot(array: number, index: number): number {
    return this.#heap.word(this.#heap.word(array) + JsObject.elements) + index * 8;
  }

  #stateSlot(): number {
    const slot = this.#heap.word(this.#heap.word(this.#elementSlot(this.#kernel, 1)) + JsObject.slots);
    if (this.#heap.tag(slot) !== Tag.undefined) return slot;
    throw new MidgeError('handler-error', 'state is undefined. Use null or {}.');
  }

  /** Slot 0 holds the name of the syscall. */
  #argumentSlot(index: number): number {
    return this.#argumentSlots + (index + 1) * 8;
  }
}
