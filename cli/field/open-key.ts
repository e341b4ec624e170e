import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isLocked } from '../keys/key-lock.ts';
import { shellWord } from '../terminal/output.ts';

export const fleetKeyIn = (data: string): string => join(data, 'fleet.key');

/** 0.1.0 made this key with no passphrase. Only its owner can lock it: a passphrase that nobody knows would lose it. */
export function openKeyWarning(data: string): string | undefined {
  const path = fleetKeyIn(data);
  try {
    if (isLocked(readFileSync(path, 'utf8'))) return undefined;
  } catch {
    // The key has been moved, or this user cannot read it.
    return undefined;
  }
  return `whoever can read ${path} can sign code for the fleet. Lock it: midge passphrase ${shellWord(path)}`;
}
