import { type Context, matches, type Query, type Value } from 'midge-agents';

/* One node's catalogue: the items under `catalog/` in its information space. */

const FOLDER = 'catalog/';
const OPEN_TO_READ = { read: ['*'] };

type Here = Pick<Context, 'space' | 'here'>;
export type Fields = Record<string, Value>;
export type Match = { node: string; id: string; record: Value };
export type Edit = { action: 'add' | 'change' | 'delete'; id: string; record: Fields };

/** @returns how many records fit, of which `found` takes as many as it has room for */
export function search(ctx: Here, query: Query, found: Match[], room: number): number {
  let count = 0;
  for (let after = FOLDER, isDone = false; !isDone; ) {
    const page = ctx.space.list(FOLDER, { after });
    for (const { key, value } of page) {
      after = key;
      if (!matches(query, value)) continue;
      count++;
      if (found.length < room) found.push({ node: ctx.here(), id: idOf(key), record: value });
    }
    isDone = page.length === 0;
  }
  return count;
}

function idOf(key: string): string {
  const written = key.slice(FOLDER.length);
  try {
    return decodeURIComponent(written);
  } catch {
    // An operator's `space put` need not have escaped it.
    return written;
  }
}

export function edit(ctx: Here, { action, id, record }: Edit): void {
  const key = FOLDER + encodeURIComponent(id);
  const old = ctx.space.get<Fields>(key);
  if ((old !== undefined) === (action === 'add'))
    throw new Error(`${ctx.here()} has ${old ? 'a' : 'no'} record "${id}"${old ? ' already' : ''}.`);
  // The owner of the folder's item controls who may add under it. Owning it keeps other agents out.
  if (ctx.space.get(FOLDER) === undefined) ctx.space.put(FOLDER, null, OPEN_TO_READ);
  if (action === 'delete') ctx.space.take(key);
  else ctx.space.put(key, { ...old, ...record }, old ? undefined : OPEN_TO_READ);
}
