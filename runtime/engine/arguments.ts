import { refuse } from '../base/errors.ts';
import type { Value } from '../encoding/value.ts';
import type { Thrown } from './faults.ts';
import type { HeapReader } from './heap-reader.ts';
import type { HeapView } from './heap-view.ts';
import { Tag } from './layout.ts';
import type { Meter } from './meter.ts';

/** The arguments of a syscall. They are still in the agent's heap, and are copied out only when asked for. */
export class Arguments {
  /** The address of the call's values, of which the first is the syscall's name. */
  slots = 0;

  /** @param meter Reading and answering are charged for. The host must charge for any other work that is not small and fixed. */
  constructor(
    private readonly heap: HeapView,
    private readonly reader: HeapReader,
    readonly meter: Pick<Meter, 'charge'>,
  ) {}

  read(index: number, label: string, limit: number, wrappers?: number): Value | undefined {
    return this.reader.read(this.#slot(index), label, limit, wrappers);
  }

  /** Reads one property, and leaves the rest of the object unread. */
  readProperty(index: number, key: string, limit: number): Value | undefined {
    const { heap } = this;
    const slot = this.#slot(index);
    const property = heap.tag(slot) === Tag.object ? heap.findOwnSlot(heap.word(slot), key) : undefined;
    return property === undefined ? undefined : this.reader.read(property, key, limit);
  }

  /** Refuses anything but text. */
  readText(index: number, limit: number): string {
    const text = this.read(index, 'the text', limit);
    return typeof text === 'string' ? text : refuse('expected text.');
  }

  readThrown(index: number): Thrown {
    return this.reader.readThrown(this.#slot(index));
  }

  #slot(index: number): number {
    return this.slots + (index + 1) * 8;
  }
}
