import { expect, test } from 'vitest';
import { Emitter } from './emitter.ts';

test('listeners run in order, and changes made during an emit apply from the next one', () => {
  const emitter = new Emitter<[number]>();
  const heard: string[] = [];
  const stop = emitter.on((value) => {
    heard.push(`once ${value}`);
    stop();
    emitter.on((later) => heard.push(`late ${later}`));
  });
  emitter.on((value) => heard.push(`always ${value}`));
  emitter.emit(1);
  emitter.emit(2);
  expect(heard).toEqual(['once 1', 'always 1', 'always 2', 'late 2']);
});
