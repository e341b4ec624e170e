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
import { GuestError, NO_MEMORY, tooLarge } from './faults.ts';
import { Handles } from './handles.ts';
import { HeapReader } from './heap-reader.ts';
import { HeapView } from './heap-view.ts';
import { ImageShape } from './image.ts';
import { ImagePool } from './image-pool.ts';
import { Attempt, Context, HEAP_START, JsObject, Malloc, Notes, Runtime, Scratch, Strip, Tag } from './layout.ts';
import { LocaleMethods } from './locale-methods.ts';
import { Cost, Meter } from './meter.ts';
import { hasLostBuiltin, hasPendingError, protectPendingError } from './out-of-memory.ts';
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

/** What `Date.now()` must say while a context is made, which seeds its random numbers with that. */
const SELF_CHECK_TIME = 1234;
const NO_CALLER: Caller = { syscall: () => undefined, now: () => SELF_CHECK_TIME };

/** One copy of QuickJS. It holds whichever image was last copied in, and knows nothing of agents. */
export class Instance implements Callbacks {
  readonly words: Int32Array;
  readonly arena: Arena;
  readonly meter: Meter;
  readonly collector: Collector;
  readonly addOns: AddOns;
  /** Just after `readState` or `checkState`, it knows the state's size. */
  readonly reader: HeapReader;
  hasRunOutOfMemory = false;
  /** The trace of a stack overflow may not fit the heap, and the error that is thrown then blames memory. */
  hasRunOutOfStack = false;
  readonly rejections = new Rejections();
  readonly images = new ImagePool();
  /** Identifies the heap that it holds, if no turn has spoilt that, so that it need not be copied in again. */
  heldHeap: object | undefined;

  private readonly c: QuickJs;
  readonly #heap: HeapView;
  readonly #handles: Handles;
  readonly #arguments: Arguments;
  /** Made before any image is taken, and so the same in all of them. */
  readonly #kernel: number;
  readonly #blank: Int32Array;
  readonly #malloc: (bytes: number) => number;
  #caller = NO_CALLER;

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

  private constructor({ c, memory, table, fuel }: Instantiated) {
    const runtime = c._QTS_NewRuntime();
    const context = c._QTS_NewContext(runtime, 0);
    this.c = c;
    this.meter = new Meter(fuel);
    const heap = new HeapView(memory.buffer, runtime, context, this.meter);
    this.#heap = heap;
    this.words = heap.words;
    this.arena = new Arena(heap);
    checkLayout(heap, this.arena);
    this.arena.room = MiB;
    c._QTS_RuntimeSetMaxStackSize(runtime, STACK_BYTES);
    c._QTS_RuntimeEnableInterruptHandler(runtime);
    this.collector = new Collector(c, heap, this.arena);
    this.reader = new HeapReader(heap);
    this.#arguments = new Arguments(heap, this.reader, this.meter);
    const handles = new Handles(c, heap, this.reader);
    this.#handles = handles;

    heap.bytes[runtime + Runtime.stripFlags] = Strip.debugInfo;
    const setUp = handles.checked(handles.evaluate(`(${prelude})`));
    this.#kernel = handles.checked(
      handles.apply(setUp, [c._QTS_NewFunction(context, 0, 4, 0, 0), handles.from(REGISTER)]),
    );
    handles.free(setUp);
    heap.bytes[runtime + Runtime.stripFlags] = Strip.source;
    this.addOns = new AddOns(heap, handles, this.#kernel);
    const locales = new LocaleMethods(heap, handles, this.#elementSlot(this.#kernel, FORMAT_FOR_LOCALE));
    const pointers = attachTrampolines(table, memory, runtime, {
      track: (_, promise, reason, isHandled) => this.#trackRejection(promise, reason, isHandled !== 0),
      getOwnProperty: (_, descriptor, object, atom) =>
        this.addOns.getOwnProperty(descriptor, Number(BigInt.asUintN(32, object)), atom),
      localeMethod: locales.call.bind(locales),
    });
    this.addOns.attach(heap.word(this.#elementSlot(this.#kernel, CTX)), pointers.getOwnProperty);
    locales.attach(table, pointers.localeMethod);
    this.#malloc = table.get(heap.word(runtime + Runtime.malloc)).bind(undefined, runtime + Runtime.mallocState);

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
    loadState?.(() => {
      const builder = new StateBuilder(this.#heap, handles, this.#malloc);
      const state = event[STATE_IN_RESTORE] as Value;
      this.meter.exempt(() => builder.build(this.#elementSlot(input, STATE_IN_RESTORE), state));
    });
    handles.free(handles.checked(handles.call(this.#elementSlot(this.#kernel, DISPATCH), input)));
    handles.free(input);
    this.#runJobs();
    const isDamaged = this.hasRunOutOfMemory && hasLostBuiltin(this.#heap);
    if (this.#handles.hasLostWork || isDamaged) throw new GuestError(NO_MEMORY);
  }

  /** @param limit for the state as it is stored */
  readState(limit: number): Value {
    const state = this.reader.read(this.#stateSlot(), 'state', limit) as Value;
    if (this.reader.mostBytes > limit && encodeState(state).length > limit) throw tooLarge('state', limit);
    return state;
  }

  checkState(limit: number): void {
    this.reader.check(this.#stateSlot(), 'state', limit);
    if (this.reader.mostBytes > limit) this.readState(limit);
  }

  /** `Math.random` would otherwise repeat in every copy of an image. */
  seed(eightBytes: Uint8Array): void {
    this.#heap.bytes.set(eightBytes, this.#heap.context + Context.randomState);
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
    this.words[(this.#heap.context + Context.interruptCounter) >> 2] = BRANCHES_BETWEEN_POLLS;
    if (this.collector.isDue) this.collector.collectSoon();
    return this.meter.isSpent;
  }

  allocationFailed(stackPointer: number): void {
    this.hasRunOutOfStack ||= HEAP_START - stackPointer > STACK_BYTES - 2 * KiB;
    this.hasRunOutOfMemory = true;
    this.words[Scratch.highestTop >> 2] = this.arena.top + this.arena.room;
    protectPendingError(this.#heap);
  }

  now(): number {
    return this.#caller.now();
  }

  #trackRejection(promise: bigint, reason: bigint, isHandled: boolean): void {
    if (isHandled) this.rejections.markHandled(promise);
    else
      this.rejections.add(promise, () => {
        new BigInt64Array(this.words.buffer, Scratch.value, 1)[0] = reason;
        return this.reader.readThrown(Scratch.value);
      });
  }

  #runJobs(): void {
    const { c } = this;
    const { runtime } = this.#heap;
    for (this.#noteDroppedJob(); c._QTS_IsJobPending(runtime); this.#noteDroppedJob()) {
      if (this.shouldInterrupt()) throw new GuestError({ message: 'interrupted', stack: '' });
      const jobs = this.hasRunOutOfMemory ? 1 : JOBS_BETWEEN_POLLS;
      // A count of the jobs that ran, or what one of them threw.
      const result = this.#handles.checked(c._QTS_ExecutePendingJob(runtime, jobs, Scratch.argumentPointers));
      if (this.#heap.tag(result) !== Tag.int) throw new GuestError(this.reader.readThrown(result));
      this.#handles.free(result);
    }
  }

  /** Without memory for a promise's job, QuickJS drops the job, and leaves an error that nothing will catch. */
  #noteDroppedJob(): void {
    this.#handles.hasLostWork ||= this.hasRunOutOfMemory && hasPendingError(this.#heap);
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

/** Throws unless a new runtime and context hold what they should where `layout.ts` says. */
function checkLayout(heap: HeapView, arena: Arena): void {
  const { runtime, context } = heap;
  const isAsPinned =
    heap.word(runtime + Runtime.collectorThreshold) === 256 * KiB &&
    heap.tag(runtime + Runtime.exception) === Tag.uninitialized &&
    heap.word(context + Context.randomState) === SELF_CHECK_TIME * 1000 &&
    arena.top > context &&
    heap.word(arena.top + 4) === (arena.room | 1) &&
    heap.word(Malloc.programBreak) > arena.top + arena.room;
  if (!isAsPinned) throw new Error('This build of QuickJS is not the one that Midge pins. Install Midge again.');
}
