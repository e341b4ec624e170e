import { expect, test } from 'vitest';
import { type Feature, Features } from './feature.ts';

class Base {
  readonly features = new Features<Base>();
  readonly steps: string[] = [];
}

const recording = (name: string): Feature<Base> => ({
  name,
  async open({ steps }) {
    steps.push(`open ${name}`);
    return { start: () => void steps.push(`start ${name}`), close: async () => void steps.push(`close ${name}`) };
  },
});

const counter: Feature<Base, { count: number }> = { name: 'counter', open: () => ({ count: 1 }) };
const doubler: Feature<Base, { count: number }> = {
  name: 'doubler',
  open: ({ features }) => ({ count: 2 * features.use(counter).count }),
};

test('features open and start in order, and close in reverse', async () => {
  const base = new Base();
  await base.features.open(base, [recording('a'), recording('b')]);
  await base.features.start();
  await base.features.close();
  expect(base.steps).toEqual(['open a', 'open b', 'start a', 'start b', 'close b', 'close a']);
});

test('a feature can use one that comes before it', async () => {
  const base = new Base();
  await base.features.open(base, [counter, doubler]);
  expect(base.features.use(doubler).count).toBe(2);
});

test('using a feature that is not open names it', async () => {
  const base = new Base();
  await expect(base.features.open(base, [doubler, counter])).rejects.toThrow('the feature "counter" is not open');
  expect(base.features.find(counter)).toBeUndefined();
});

test('a feature that fails to close does not keep the others open', async () => {
  const base = new Base();
  const failing: Feature<Base> = { name: 'failing', open: () => ({ close: () => Promise.reject(new Error('stuck')) }) };
  await base.features.open(base, [recording('a'), failing]);
  await expect(base.features.close()).rejects.toThrow('stuck');
  expect(base.steps).toContain('close a');
});
