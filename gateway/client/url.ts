export type Fields = Readonly<Record<string, unknown>>;

/** Puts fields in the place of a path's `:name` parameters, and returns that path and the other fields. */
export function fillPath(pattern: string, fields: Fields): [path: string, others: Fields] {
  const others = { ...fields };
  const path = pattern.replace(/\/:(\w+)/g, (_, name: string) => {
    delete others[name];
    // An `@` needs no escape in a path, and an agent's address reads better with it.
    return `/${encodeURIComponent(String(fields[name])).replaceAll('%40', '@')}`;
  });
  return [path, others];
}

/** Leaves out the fields that are undefined. */
export function queryOf(fields: Fields): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
}
