import { refuse } from '../base/errors.ts';
import { concatBytes, sameBytes } from './bytes.ts';
import { decodeStored, encodeCbor } from './cbor.ts';
import { setProperty, type Value } from './value.ts';

/*
 * An agent's state as it is stored. One object may be at several places in it, and CBOR alone would make copies of it.
 * So such a state is stored with a list of its aliases. Any other is plain CBOR.
 */

export interface StateParts {
  /** Plain CBOR, with a copy at each place. */
  readonly state: Uint8Array;
  /** In pairs: a place that repeats an object, and the first that holds it. `visit` numbers the places. */
  readonly aliases?: number[];
}

/** CBOR's "break" code, with which no item starts. */
const HAS_ALIASES = Uint8Array.of(0xff);

export function encodeState(value: Value): Uint8Array {
  const firstPlaces = new Map<Value, number>();
  const aliases: number[] = [];
  visit(value, (part, place) => {
    const first = firstPlaces.get(part);
    if (first === undefined) firstPlaces.set(part, place);
    else aliases.push(place, first);
    return first === undefined ? undefined : part;
  });
  return joinState({ state: encodeCbor(value), aliases });
}

/** Aliases may come from another node, so each must join equal parts. */
export function decodeState(bytes: Uint8Array): Value {
  const { state, aliases } = splitState(bytes);
  const value = decodeStored<Value>(state);
  if (!aliases) return value;
  const parts: Value[] = [];
  let next = 0;
  visit(value, (part, place) => {
    parts[place] = part;
    if (aliases[next] !== place) return undefined;
    const first = parts[aliases[next + 1] as number];
    next += 2;
    return first && sameBytes(encodeCbor(first), encodeCbor(part)) ? first : refuse('an alias joins unlike parts.');
  });
  return value;
}

export function joinState({ state, aliases }: StateParts): Uint8Array {
  return aliases?.length ? concatBytes(HAS_ALIASES, encodeCbor({ state, aliases })) : state;
}

export function splitState(bytes: Uint8Array): StateParts {
  return bytes[0] === HAS_ALIASES[0] ? decodeStored<StateParts>(bytes.subarray(1)) : { state: bytes };
}

/**
 * Numbers the objects, arrays and byte arrays in a value, parents first.
 * @param substitute may return a replacement for a part, whose children are then not visited
 */
function visit(root: Value, substitute: (part: Value, place: number) => Value | undefined): void {
  let places = 0;
  const enter = (part: Value | undefined): Value | undefined => {
    if (typeof part !== 'object' || part === null) return undefined;
    const other = substitute(part, places++);
    if (other || part instanceof Uint8Array) return other;
    const children = part as Record<string, Value>;
    for (const key of Array.isArray(part) ? part.keys() : Object.keys(part)) {
      const replacement = enter(children[key]);
      if (replacement) setProperty(children, String(key), replacement);
    }
    return undefined;
  };
  enter(root);
}
