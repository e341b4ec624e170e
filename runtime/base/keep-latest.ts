/** Call this after adding to a map. If it now has more than `most` entries, the oldest is forgotten. */
export function keepLatest<Key>(map: Map<Key, unknown>, most: number): void {
  if (map.size > most) map.delete(map.keys().next().value as Key);
}
