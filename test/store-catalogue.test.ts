import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test, vi } from 'vitest';
import catalogue from '../runtime/store/catalogue.json' with { type: 'json' };
import { describeLosses, isVital, SPARE_KEYS } from '../runtime/store/damage.ts';

const defined = vi.hoisted(() => ({ tables: [], values: [] }));

vi.mock('../runtime/store/table.ts', async (original) => {
  const real = await original();
  const noting = (list, define) => (name, options) => {
    const { codec: _, ...safeguards } = options ?? {};
    list.push([name, safeguards]);
    return define(name, options);
  };
  return {
    ...real,
    defineTable: noting(defined.tables, real.defineTable),
    defineValue: noting(defined.values, real.defineValue),
  };
});

const sources = ['runtime', 'device', 'gateway', 'cli']
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((path) => /(?<!\.test)\.tsx?$/.test(path));
const sourcesWith = (pattern) => sources.filter((path) => pattern.test(readFileSync(path, 'utf8')));
for (const path of sourcesWith(/\bdefine(Table|Value)[<(]/)) await import(resolve(path));

test('outside the store, rows are read and written only through definitions', () => {
  const raw = sourcesWith(/\bjournal\.(put|get|delete|retract|pages)\(/);
  expect(raw.filter((path) => !path.startsWith(join('runtime', 'store')))).toEqual([]);
});

test('the catalogue holds the safeguards of all definitions (`npm test -- store-catalogue -u` writes it)', async () => {
  const fieldsOf = (safeguards) =>
    Object.entries(safeguards).map(([name, value]) => `"${name}": ${JSON.stringify(value)}`);
  const lines = [...defined.tables, ...defined.values]
    .filter(([, safeguards]) => fieldsOf(safeguards).length > 0)
    .map(([name, safeguards]) => `  "${name}": { ${fieldsOf(safeguards).join(', ')} }`);
  await expect(`{\n${[...new Set(lines)].sort().join(',\n')}\n}\n`).toMatchFileSnapshot(
    '../runtime/store/catalogue.json',
  );
});

// Floors and rollback orders have keys of different shapes. A device's identity and a gateway's are in different stores.
test.each([
  ['tables', ['floor']],
  ['values', ['identity']],
])('no two %s have the same name, except %j', (kind, shared) => {
  const names = defined[kind].map(([name]) => name);
  expect(names.filter((name, index) => names.indexOf(name) < index)).toEqual(shared);
});

test('a safeguard is for a whole table, since the store goes by the first part of a key', () => {
  expect(Object.keys(catalogue).filter((name) => name.includes('/'))).toEqual([]);
});

test('the rows that format 2 keeps twice, or outside the store, still are', () => {
  const ofNodes = ['agent', 'away', 'floor', 'passage', 'sent', 'stay', 'taken', 'taken-run'];
  const ofGateways = ['member', 'member-agent', 'removed', 'resync', 'rollout', 'rollout-outcome', 'trust-list'];
  const keptTwice = defined.tables.map(([name]) => name).filter((name) => isVital(`${name}/key`));
  expect(keptTwice).toEqual(expect.arrayContaining([...ofNodes, ...ofGateways]));
  expect(['identity', 'agents/a', 'state/agent/', 'mail/a/1'].map(isVital)).toEqual([true, false, false, false]);
  expect(SPARE_KEYS).toEqual(['identity', 'trust']);
});

test('a lost row is named by its definition, or else by its key', () => {
  expect(describeLosses(['state/pump', 'constructor/x'])).toBe('the state of pump (state/pump); constructor/x');
});
