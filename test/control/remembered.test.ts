import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { recallOutputs, rememberOutputs } from '../../device/io/remembered.ts';
import { scratch } from '../support/command.ts';

test('a damaged copy of the outputs is replaced at the next start', () => {
  const data = scratch();
  const source = { folder: data, fields: { outputs: { pump: { driver: 'gpio', line: 17 } } } };
  writeFileSync(join(data, 'outputs.json'), Uint8Array.of(0x7b, 0xff, 0xfe));
  rememberOutputs(data, source);
  expect(recallOutputs(data)).toEqual(source);
});
