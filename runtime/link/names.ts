import { addressOf, MANAGER } from '../acl/address.ts';
import type { NameWriter } from '../acl/cbor-form.ts';
import { refuse } from '../base/errors.ts';

/** Both ends start with these. The first 24 cost one byte, so most of that range is left for a session's own. */
const firstNames = (device: string): string[] => [
  ...['action', 'args', 'ops@gateway', 'node@gateway', 'code', 'message', 'name', 'delta'],
  addressOf(MANAGER, device),
];
const CAPACITY = 256;
const LONGEST = 128;
const SHORTEST = 2;

/** The sender's side of a session's table of names. */
export class NameTable implements NameWriter {
  readonly #names: string[];
  readonly #indexes: Map<string, number>;
  readonly #seenOnce = new Set<string>();
  /** The other end is known to have this many. */
  #confirmed: number;
  #isDefinitionDue = false;

  constructor(device: string) {
    this.#names = firstNames(device);
    this.#indexes = new Map(this.#names.map((name, index) => [name, index]));
    this.#confirmed = this.#names.length;
  }

  /** A name gets its number the second time that it is seen, so that names used once do not fill the table. */
  shorten(name: string): string | number {
    const index = this.#indexes.get(name) ?? this.#admit(name);
    if (index === undefined) return name;
    if (index >= this.#confirmed) this.#isDefinitionDue = true;
    return index;
  }

  /** The entries that must travel ahead of what was just shortened: the first one's number, then the names. */
  takeDefinitions(): (string | number)[] | undefined {
    const isDue = this.#isDefinitionDue;
    this.#isDefinitionDue = false;
    return isDue ? [this.#confirmed, ...this.#names.slice(this.#confirmed)] : undefined;
  }

  confirm(count: number): void {
    if (count <= this.#names.length) this.#confirmed = Math.max(this.#confirmed, count);
  }

  #admit(name: string): number | undefined {
    if (name.length < SHORTEST || name.length > LONGEST || this.#names.length >= CAPACITY) return undefined;
    if (!this.#seenOnce.delete(name)) {
      if (this.#seenOnce.size >= CAPACITY) this.#seenOnce.clear();
      this.#seenOnce.add(name);
      return undefined;
    }
    this.#indexes.set(name, this.#names.length);
    return this.#names.push(name) - 1;
  }
}

/** The receiver's side of a session's table of names. */
export class KnownNames {
  readonly #names: string[];

  constructor(device: string) {
    this.#names = firstNames(device);
  }

  get count(): number {
    return this.#names.length;
  }

  define(first: number, names: readonly unknown[]): void {
    const isValid = names.every((name) => typeof name === 'string' && name.length <= LONGEST);
    if (!isValid || first > this.count || first + names.length > CAPACITY) refuse('bad names.');
    this.#names.push(...(names.slice(this.count - first) as string[]));
  }

  readonly lookUp = (index: number): string => {
    const name = this.#names[index];
    if (name === undefined) refuse(`name ${index} has not been defined.`);
    return name;
  };
}
