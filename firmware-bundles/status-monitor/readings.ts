import type { Position } from 'midge-agents';

/** `position`, and any vital signs by name. Null says that one is no longer known. */
export type Readings = Record<string, unknown>;

const MOST_VITALS = 16;

function isPosition(reading: unknown): reading is Position {
  const { lat, lon } = reading as Partial<Position>;
  return typeof lat === 'number' && typeof lon === 'number' && Math.abs(lat) <= 90 && Math.abs(lon) <= 180;
}

export function isReading(name: string, reading: unknown): boolean {
  if (reading === null) return true;
  return name === 'position' ? isPosition(reading) : typeof reading === 'number';
}

/** @param known the names of the vital signs that are known already */
export function checkNames(names: readonly string[], known: readonly string[]): void {
  const odd = names.find((name) => !/^[a-z]\w{0,31}$/i.test(name));
  if (odd !== undefined) throw new Error('A reading is named by a letter, then up to 31 letters, digits and _.');
  if (new Set([...names, ...known, 'position']).size > MOST_VITALS + 1)
    throw new Error(`There may be ${MOST_VITALS} vital signs.`);
}
