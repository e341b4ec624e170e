import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Queue } from './queue.ts';

test('a queue behaves as an array does', () => {
  const property = fc.property(fc.array(fc.option(fc.nat(), { freq: 2 }), { size: 'medium' }), (steps) => {
    const [queue, model] = [new Queue(), []];
    for (const step of steps) {
      if (step === null) expect(queue.shift()).toBe(model.shift());
      else for (const list of [queue, model]) list.push(step);
    }
    expect([[...queue], queue.length, queue.at(1)]).toEqual([model, model.length, model[1]]);
  });
  fc.assert(property, { seed: 1 });
});
