/**
 * Finds cycles between folders. An import joins two entries of the nearest folder that holds both of its files, so a
 * cycle is found at whatever depth it lies, and also where it passes through a file beside the folders.
 *
 * @param imports pairs of paths: a file, and one that it imports
 * @returns for each cycle that passes through a folder, an import for each of its steps
 */
export function findFolderCycles(imports) {
  const edges = new Map();
  for (const pair of imports) {
    const [from, to] = entriesJoinedBy(pair);
    edges.set(from, (edges.get(from) ?? new Map()).set(to, pair));
  }
  const cycles = [...edges.keys()].filter((entry) => entry.endsWith('/')).map((folder) => shortestCycle(folder, edges));
  return [...new Map(cycles.filter(Boolean).map((cycle) => [String(cycle.toSorted()), cycle])).values()];
}

/** A folder's entry ends in a slash. */
function entriesJoinedBy(pair) {
  const [from, to] = pair.map((path) => path.split(/(?<=\/)/));
  const depth = from.findIndex((name, index) => name !== to[index]) + 1;
  return [from, to].map((names) => names.slice(0, depth).join(''));
}

function shortestCycle(start, edges) {
  const paths = new Map([[start, []]]);
  for (const [entry, path] of paths) {
    for (const [next, pair] of edges.get(entry) ?? []) {
      if (next === start) return [...path, pair];
      if (!paths.has(next)) paths.set(next, [...path, pair]);
    }
  }
}
