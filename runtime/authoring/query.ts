/* Conditions on records, as plain data that can travel in a message. It runs in the agent, if the agent imports it. */

/** Text is compared without regard to case. A field that holds a list fits if any of its members does. */
export interface Condition {
  readonly field: string;
  readonly is?: string | number | boolean;
  readonly contains?: string;
  readonly atLeast?: number;
  readonly atMost?: number;
}

export type Query = Condition | { readonly and: readonly Query[] } | { readonly or: readonly Query[] };

const DEEPEST = 8;
const TYPES: Record<string, RegExp> = {
  is: /string|number|boolean/,
  contains: /string/,
  atLeast: /number/,
  atMost: /number/,
};

/** Throws unless it is a query. */
export function checkQuery(query: unknown, depth = 0): Query {
  const { field, and, or, ...tests } = Object(query) as Record<string, unknown>;
  const parts = and ?? or;
  const names = Object.keys(tests);
  const isGroup = Array.isArray(parts) && parts.length > 0 && Object.keys(query as object).length === 1;
  const isCondition =
    typeof field === 'string' &&
    parts === undefined &&
    names.length > 0 &&
    names.every((name) => Object.hasOwn(TYPES, name) && TYPES[name]?.test(typeof tests[name]));
  if (depth >= DEEPEST) throw new Error(`a query may be nested ${DEEPEST} deep.`);
  if (isGroup) for (const part of parts) checkQuery(part, depth + 1);
  else if (!isCondition)
    throw new Error('a query is { and: [...] }, { or: [...] }, or { field } with is, contains, atLeast or atMost.');
  return query as Query;
}

export function matches(query: Query, record: unknown): boolean {
  if ('and' in query) return query.and.every((part) => matches(part, record));
  if ('or' in query) return query.or.some((part) => matches(part, record));
  const fields = Object(record) as Record<string, unknown>;
  return Object.hasOwn(fields, query.field) && [fields[query.field]].flat().some((value) => fits(query, value));
}

const folded = (value: unknown): unknown => (typeof value === 'string' ? value.normalize().toLowerCase() : value);

function fits({ is, contains, atLeast, atMost }: Condition, value: unknown): boolean {
  return (
    (is === undefined || folded(value) === folded(is)) &&
    (contains === undefined || (typeof value === 'string' && `${folded(value)}`.includes(`${folded(contains)}`))) &&
    (atLeast === undefined || (typeof value === 'number' && value >= atLeast)) &&
    (atMost === undefined || (typeof value === 'number' && value <= atMost))
  );
}
