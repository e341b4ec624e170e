import type { AddOn } from '../sdk/abi.ts';
import { GLOBALS } from '../sdk/globals.ts';
import type { Handles } from './handles.ts';
import type { HeapView } from './heap-view.ts';
import { Context, Descriptor, JsClass, JsObject, ObjectFlag, Runtime, Scratch } from './layout.ts';
import { Cost } from './meter.ts';

const [THROWN, MISSING, FOUND] = [-1, 0, 1];
const TOGGLED_FLAGS = ObjectFlag.extensible | ObjectFlag.exotic;
const CONFIGURABLE_WRITABLE_ENUMERABLE = 7;
/**
 * The engine reads the kernel's elements straight from memory, so an agent must never hold that array. An add-on gets a
 * copy, since an agent that has replaced the array iterator sees whatever the add-on destructures.
 */
const KERNEL_COPY = '[kernel[0], kernel[1], kernel[2], kernel[3], kernel[4], kernel[5], kernel[6]]';

/**
 * Installs a global, or a member of `ctx`, when an agent first asks for it. Both objects are marked as exotic, so that
 * QuickJS calls the host about a property that it does not find. Unlike a getter or a proxy, that takes no heap, and a
 * name that nobody defines is still a ReferenceError.
 */
export class AddOns {
  /** What can be added to `ctx` in the heap that the instance holds. */
  members: readonly AddOn[] = [];

  constructor(
    private readonly heap: HeapView,
    private readonly handles: Handles,
    private readonly kernel: number,
  ) {}

  /** @param pointer to `getOwnProperty` */
  attach(ctx: number, pointer: number): void {
    const { heap } = this;
    // It is the first of a class's exotic methods. The others stay null.
    heap.setWord(Scratch.exoticMethods, pointer);
    for (const object of [ctx, this.#global]) {
      const jsClass = heap.word(heap.runtime + Runtime.classes) + heap.classOf(object) * JsClass.size;
      heap.setWord(jsClass + JsClass.exoticMethods, Scratch.exoticMethods);
      (heap.bytes[object + JsObject.flags] as number) |= ObjectFlag.exotic;
    }
  }

  /**
   * Loads a bundle, and then installs each add-on whose name its compiled code holds. This only saves work: those
   * land in the heap that all of the bundle's agents share, and no turn pays for compiling them.
   */
  preloadAfter(load: () => void): void {
    const { heap, handles } = this;
    const names = new Set([...GLOBALS, ...this.members].flatMap((addOn) => addOn.names));
    const before = heap.countAtomReferences(names);
    load();
    for (const [name, references] of heap.countAtomReferences(names)) {
      if (references <= (before.get(name) ?? 0)) continue;
      const source = `(kernel) => '${name}' in ${findIn(GLOBALS, name) ? 'this' : 'kernel[1]'}`;
      handles.free(handles.checked(handles.callSource(source, this.kernel)));
    }
  }

  /** QuickJS's `get_own_property`. `descriptor` is 0 if it asks only whether the property exists. */
  getOwnProperty(descriptor: number, object: number, atom: number): number {
    const { heap, handles } = this;
    heap.meter.charge(Cost.lookup);
    const isGlobal = object === this.#global;
    const name = heap.atomText(atom);
    const addOn = name && findIn(isGlobal ? GLOBALS : this.members, name);
    if (!addOn) return MISSING;

    // A method, `create() {}`, is not an expression.
    const create = String(addOn.create).replace(/^create\b/, 'function');
    // The agent may have defined one of the add-on's other names itself.
    const source = `(kernel) => {
      const target = ${isGlobal ? 'this' : 'kernel[1]'}, members = (${create})(${KERNEL_COPY});
      for (const key in members) if (key in target) delete members[key];
      return Object.assign(target, members)['${name}'];
    }`;
    const flags = this.#swapFlags(object, ObjectFlag.extensible);
    const value = handles.callSource(source, this.kernel);
    this.#swapFlags(object, flags);

    const outcome = value === 0 ? MISSING : handles.hasFailed(value) ? THROWN : FOUND;
    handles.hasLostWork ||= value === 0;
    if (outcome === FOUND && descriptor !== 0) {
      heap.words.fill(0, descriptor >> 2, (descriptor + Descriptor.size) >> 2);
      heap.setWord(descriptor, CONFIGURABLE_WRITABLE_ENUMERABLE);
      handles.moveTo(descriptor + Descriptor.value, value);
    } else if (value !== 0) handles.free(value);
    return outcome;
  }

  get #global(): number {
    return this.heap.word(this.heap.context + Context.global);
  }

  /** While an add-on is installed, a sealed object must take new properties, and must not ask the host again. */
  #swapFlags(object: number, flags: number): number {
    const old = this.heap.byte(object + JsObject.flags);
    this.heap.bytes[object + JsObject.flags] = (old & ~TOGGLED_FLAGS) | flags;
    return old & TOGGLED_FLAGS;
  }
}

const findIn = (addOns: readonly AddOn[], name: string): AddOn | undefined =>
  addOns.find(({ names }) => names.includes(name));
