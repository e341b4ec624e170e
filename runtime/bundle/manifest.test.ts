import { expect, test } from 'vitest';
import { parseManifest } from './manifest.ts';

const parse = (fields) => parseManifest({ name: 'probe', version: '1.0.0', ...fields });

test('only the name and the version are needed', () => {
  expect(parse({})).toMatchObject({ memory: 262_144, turn: 100, cpu: 1, grants: [], accept: ['operators', 'local'] });
});

test('sizes, times and shares are read with their units', () => {
  expect(parse({ memory: '1.5 MiB', turn: '2s', cpu: '25%' })).toMatchObject({
    memory: 1_572_864,
    turn: 2000,
    cpu: 0.25,
  });
});

test.each([
  [{ name: undefined }, '"name": is required'],
  [{ name: '../up' }, 'is not a name'],
  [{ name: 'ops' }, 'reserved'],
  [{ version: 1 }, '"version": expected a version'],
  [{ memmory: '1MiB' }, 'unknown field "memmory". Did you mean "memory"?'],
  [{ memory: '128KB' }, '"memory": unknown unit "KB". Did you mean "KiB"?'],
  [{ memory: '1mib' }, 'Did you mean "MiB"?'],
  [{ memory: 128 }, 'expected a number and a unit'],
  [{ memory: '1,5MiB' }, 'expected a number and a unit'],
  [{ memory: null }, 'expected a number and a unit'],
  [{ memory: '1constructor' }, 'unknown unit'],
  [{ memory: '1GiB' }, 'must be from 64 KiB to 32 MiB'],
  [{ turn: '1sec' }, 'Did you mean "s"?'],
  [{ turn: '0ms' }, 'must be from 1 ms'],
  [{ cpu: 0.5 }, 'a share such as "25%"'],
  [{ cpu: '0%' }, 'must be from 1%'],
  [{ grants: 'ui' }, 'expected a list'],
  [{ grants: ['io:wirte:pump'] }, 'Did you mean "io:write:pump"?'],
  [{ accept: ['operator'] }, 'Did you mean "operators"?'],
  [{ profiles: ['Pi'] }, 'Did you mean "pi"?'],
  [{ profiles: [] }, 'could run nowhere'],
  [{ config: [] }, '"config": must be an object'],
])('%j is refused: %s', (fields, message) => {
  expect(() => parse(fields)).toThrow(message);
});
