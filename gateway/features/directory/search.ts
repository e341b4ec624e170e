import type { Frame } from '../../../runtime/fipa/sl.ts';
import { acceptedAs } from '../fipa-platform/any-case.ts';
import type { Entry } from '../fipa-platform/catalog.ts';
import { matches } from '../fipa-platform/descriptions.ts';
import type { Platform } from '../fipa-platform/platform.ts';

/** Another platform learns nothing of an agent that it may not reach. */
export function isFound({ description, accept }: Entry, template: Frame, asker: string, platform: Platform): boolean {
  const isVisible = !accept || !platform.isForeign(asker) || acceptedAs(asker, accept) !== undefined;
  return isVisible && matches(template, description);
}

export function firstOf(limit: number, isWanted: (entry: Entry) => boolean, ...sources: Iterable<Entry>[]): Entry[] {
  const found: Entry[] = [];
  for (const source of sources) {
    for (const entry of source) {
      if (found.length >= limit) return found;
      if (isWanted(entry)) found.push(entry);
    }
  }
  return found;
}
