import { expect, test } from 'vitest';
import { messageOf } from './errors.ts';

const circular: Record<string, unknown> = {};
circular.self = circular;

test.each([
  [new Error('jammed'), 'jammed'],
  ['jammed', 'jammed'],
  [{ message: 'Timed out', errno: 'ETIMEDOUT' }, 'Timed out'],
  [{ modbusCode: 2 }, '{"modbusCode":2}'],
  [new AggregateError([new Error('no IPv6'), new Error('refused')]), 'no IPv6; refused'],
  [Object.assign(new Error(), { code: 'EPIPE' }), 'EPIPE'],
  [new RangeError(), 'RangeError'],
  [0, '0'],
  ...[undefined, null, '', Object.create(null), circular].map((thrown) => [thrown, 'no reason was given']),
])('what was thrown is put in words (%#)', (thrown, words) => expect(messageOf(thrown)).toBe(words));
