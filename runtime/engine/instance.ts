import { MidgeError } from '../base/errors.ts';
import { KiB, MiB } from '../base/units.ts';
import { encodeState } from '../encoding/state.ts';
import type { Value } from '../encoding/value.ts';
import { type Answer, REGISTER, type Syscall, type TurnEvent } from '../sdk/abi.ts';
import { prelude } from '../sdk/prelude.ts';
import { AddOns } from './add-ons.ts';
import { Arena } from './arena.ts';
import { Arguments } from './arguments.ts';
import { Collector } from './collector.ts';
import { GuestError, NO_MEMORY } from './faults.ts';
import { Handles } from './handles.ts';
import { HeapReader, tooLarge } from './heap-reader.ts';
import { HeapView } from './heap-view.ts';
import { ImageShape } from './image.ts';
import { ImagePool } from './image-pool.ts';
import { Attempt, Context, HEAP_START, JsObject, Notes, Runtime, Scratch, Strip, Tag } from './layout.ts';
import { checkLayout, SELF_CHECK_TIME } from './layout-check.ts';
import { LocaleMethods } from './locale-methods.ts';
import { hasLostBuiltin } from './lost-builtins.ts';
import { Cost, Meter } from './meter.ts';
import { PendingError } from './pending-error.ts';
import { type Callbacks, type Instantiated, instantiate, type QuickJs } from './quickjs.ts';
import { Rejections } from './rejections.ts';
import { StateBuilder } from './state-builder.ts';
import { attachTrampolines } from './trampolines.ts';

/** Answers the code that runs in the instance. */
export interface Caller {
  syscall(name: Syscall, args: Arguments): Answer;
  now(): number;
}

/** About 1,400 calls deep. With more, the host's own stack would run out first. */
const STACK_BYTES = 256 * KiB;
const BRANCHES_BETWEEN_POLLS = 2000;
const JOBS_BETWEEN_POLLS = 64;
const LONGEST_SYSCALL_NAME = 32;
const STATE_IN_RESTORE = 3;
/** Positions in the prelude's `Kernel`. */
const [DISPATCH, CTX, FORMAT_FOR_LOCALE] = [0, 1, 6];

const NOBODY: Caller = { syscall: () => undefined, now: () => SELF_CHECK_TIME };

/** One copy of QuickJS. It holds whichever image was last copied in, and knows nothing of agents. */
export class Instance implements Callbacks {
  readonly words: Int32Array;
  readonly arena: Arena;
  readonly meter: Meter;
  readonly collector: Collector;
  readonly addOns: AddOns;
  hasRunOutOfMemory = false;
  /** The trace of a stack overflow may not fit the heap, and the error that is thrown then blames memory. */
  hasRunOutOfStack = false;
  readonly rejections = new Rejections();
  readonly images = new ImagePool();
  /** Identifies the heap that it holds, if no turn has spoilt that, so that it need not be copied in again. */
  heldHeap: object | undefined;

  private readonly c: QuickJs;
  readonly #runtime: number;
  readonly #context: number;
  readonly #heap: HeapView;
  readonly #pendingError: PendingError;
  readonly #reader: HeapReader;
  readonly #handles: Handles;
  readonly #arguments: Arguments;
  /** Made before any image is taken, and so the same in all of them. */
  readonly #kernel: number;
  readonly #blank: Int32Array;
  /** QuickJS's allocator, whose accounts must include whatever QuickJS will free. */
  readonly #malloc: (state: number, bytes: number) => number;
  #caller = NOBODY;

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
    this.arena = new Arena(new Uint32Array(memory));
    const meter = new Meter(fuel);
    this.meter = meter;
    const runtime = c._QTS_NewRuntime();
    this.#runtime = runtime;
    const context = c._QTS_NewContext(runtime, 0);
    this.#context = context;
    const heap = new HeapView(memory, runtime, meter);
    this.#heap = heap;
    checkLayout(heap, this.arena, runtime, context);
    this.arena.room = MiB;
    c._QTS_RuntimeSetMaxStackSize(runtime, STACK_BYTES);
    c._QTS_RuntimeEnableInterruptHandler(runtime);
    this.collector = new Collector(c, this.words, this.arena, runtime, context);
    this.#pendingError = new PendingError(memory, runtime);
    this.#reader = new HeapReader(heap, context, meter);
    this.#arguments = new Arguments(heap, this.#reader, meter);
    const handles = new Handles(c, memory, context, this.#reader, meter);
    this.#handles = handles;

    const bytes = new Uint8Array(memory);
    bytes[runtime + Runtime.stripFlags] = Strip.debugInfo;
    const setUp = handles.checked(handles.evaluate(`(${prelude})`));
    this.#kernel = handles.checked(
      handles.apply(setUp, [c._QTS_NewFunction(context, 0, 4, 0, 0), handles.from(REGISTER)]),
    );
    handles.free(setUp);
    bytes[runtime + Runtime.stripFlags] = Strip.source;
    this.addOns = new AddOns(memory, heap, handles, meter, this.#kernel, context);
    const locales = new LocaleMethods(memory, heap, handles, meter, this.#elementSlot(this.#kernel, FORMAT_FOR_LOCALE));
    const pointers = attachTrampolines(table, wasmMemory, runtime, {
      track: (_, promise, reason, isHandled) => this.#trackRejection(promise, reason, isHandled !== 0),
      getOwnProperty: (_, descriptor, object, atom) =>
        this.addOns.getOwnProperty(descriptor, Number(BigInt.asUintN(32, object)), atom),
      localeMethod: locales.call.bind(locales),
    });
    this.addOns.attach(runtime, heap.word(this.#elementSlot(this.#kernel, CTX)), pointers.getOwnProperty);
    locales.attach(context, table, pointers.localeMethod);
    this.#malloc = table.get(heap.word(runtime + Runtime.malloc));

    const shape = new ImageShape([]);
    this.#blank = new Int32Array(shape.lengthAt(this.arena.top));
    shape.copyOut(this.words, this.#blank);
  }

  /** Goes back to a context that holds only the prelude. */
  reset(): void {
    new ImageShape([]).copyIn(this.#blank, this.words);
  }

  /** Begins a run of the guest's code, and clears what was recorded about the last. */
  serve(caller: Caller): void {
    this.#caller = caller;
    this.#handles.hasLostWork = false;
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
    const handles = this.#handles;
    handles.free(handles.checked(handles.evaluate(code, file)));
    this.#runJobs();
    const [unhandled] = this.rejections.unhandled;
    if (unhandled) throw new GuestError(unhandled);
  }

  /**
   * Hands an event to the agent, and runs until it has nothing left to do.
   * @param loadState for a `restore` event: makes room for the state, and then calls `build`
   */
  dispatch(event: TurnEvent, loadState?: (build: () => void) => void): void {
    const handles = this.#handles;
    const input = handles.checked(
      handles.from(loadState ? (event as readonly unknown[]).with(STATE_IN_RESTORE, undefined) : event),
    );
    loadState?.(() => this.#buildState(this.#elementSlot(input, STATE_IN_RESTORE), event[STATE_IN_RESTORE] as Value));
    handles.free(handles.checked(handles.call(this.#elementSlot(this.#kernel, DISPATCH), input)));
    handles.free(input);
    this.#runJobs();
    const isDamaged = this.hasRunOutOfMemory && hasLostBuiltin(this.#heap, this.#runtime);
    if (this.#handles.hasLostWork || isDamaged) throw new GuestError(NO_MEMORY);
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
    new Uint8Array(this.words.buffer).set(eightBytes, this.#context + Context.randomState);
  }

  prepareTurn(): Attempt {
    if (this.collector.isDue) this.collector.collect();
    const attempt = this.note('attempt') as Attempt;
    this.setNote('attempt', Attempt.first);
    return attempt;
  }

  note(name: keyof typeof Notes): number {
    return this.#heap.word(Notes[name]);
  }

  setNote(name: keyof typeof Notes, value: number): void {
    this.words[Notes[name] >> 2] = value;
  }

  callHost(slots: number): number {
    this.#arguments.slots = slots;
    this.meter.charge(Cost.syscall);
    // An agent can get hold of the host function, and pass it anything.
    if (!this.#heap.isText(slots)) return 0;
    const answer = this.#caller.syscall(this.#heap.text(slots, LONGEST_SYSCALL_NAME), this.#arguments);
    if (answer === undefined) return 0;
    const handle = this.#handles.from(answer);
    // A null handle reads as `undefined`, and the agent would go on with a wrong answer.
    this.#handles.hasLostWork ||= handle === 0;
    return handle;
  }

  shouldInterrupt(): boolean {
    this.words[(this.#context + Context.interruptCounter) >> 2] = BRANCHES_BETWEEN_POLLS;
    if (this.collector.isDue) this.collector.collectSoon();
    return this.meter.isSpent;
  }

  allocationFailed(stackPointer: number): void {
    this.hasRunOutOfStack ||= HEAP_START - stackPointer > STACK_BYTES - 2 * KiB;
    this.hasRunOutOfMemory = true;
    this.words[Scratch.highestTop >> 2] = this.arena.top + this.arena.room;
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

  #runJobs(): void {
    const { c } = this;
    for (this.#noteDroppedJob(); c._QTS_IsJobPending(this.#runtime); this.#noteDroppedJob()) {
      if (this.shouldInterrupt()) throw new GuestError({ message: 'interrupted', stack: '' });
      const jobs = this.hasRunOutOfMemory ? 1 : JOBS_BETWEEN_POLLS;
      // A count of the jobs that ran, or what one of them threw.
      const result = this.#handles.checked(c._QTS_ExecutePendingJob(this.#runtime, jobs, Scratch.argumentPointers));
      if (this.#heap.tag(result) !== Tag.int) throw new GuestError(this.#reader.readThrown(result));
      this.#handles.free(result);
    }
  }

  /** Without memory for a promise's job, QuickJS drops the job, and leaves an error that nothing will catch. */
  #noteDroppedJob(): void {
    this.#handles.hasLostWork ||= this.hasRunOutOfMemory && this.#pendingError.exists;
  }

  #buildState(slot: number, state: Value): void {
    const handles = this.#handles;
    const builder = new StateBuilder(this.words, {
      decodeInto: (target, part) => handles.moveTo(target, handles.checked(handles.from(part))),
      allocate: (bytes) => {
        const address = this.#malloc(this.#runtime + Runtime.mallocState, bytes);
        if (address === 0) throw new GuestError(NO_MEMORY);
        return address;
      },
    });
    this.meter.exempt(() => builder.build(slot, state));
  }

  #elementSlot(array: number, index: number): number {
    return this.#heap.word(this.#heap.word(array) + JsObject.elements) + index * 8;
  }

  #stateSlot(): number {
    const slot = this.#heap.word(this.#heap.word(this.#elementSlot(this.#kernel, CTX)) + JsObject.slots);
    if (this.#heap.tag(slot) !== Tag.undefined) return slot;
    throw new MidgeError('handler-error', 'state is undefined. Use null or {}.');
  }
}
