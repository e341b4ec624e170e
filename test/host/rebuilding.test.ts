import { expect, test, vi } from 'vitest';
import { Instance } from '../../runtime/engine/instance.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import { bareAgent } from '../support/bare-agent.ts';
import { counter, HostRig } from '../support/host-rig.ts';

const failOnce = () => vi.spyOn(Instance, 'create').mockRejectedValueOnce(new RangeError('could not allocate memory'));

test('a rebuild of the engine that fails is reported and tried again, and no turn is lost', async () => {
  const hang = 'hang() { Array.prototype.indexOf.call({ length: 2 ** 53 }, 1) }';
  const rig = await HostRig.with(counter(hang, '', { turn: '5ms' }));
  failOnce();
  const threads = ['add', 'hang', 'add'].map((action) => rig.ask(action));
  await rig.advance(0);
  expect(threads.map((thread) => rig.answers(thread)[0].content)).toMatchObject([1, { code: 'timeout' }, 2]);
  expect(rig.logs.filter((line) => line.includes('engine'))).toEqual([
    'no agent can run until the engine is rebuilt: could not allocate memory',
    'the engine is rebuilt, and agents run again.',
  ]);
});

test('an engine that has never been built says why, and is tried again at its next use', async () => {
  const engine = createEngine();
  failOnce();
  await expect(bareAgent('', { engine })).rejects.toThrow('could not allocate memory');
  expect(await (await bareAgent('one: () => 1', { engine })).call('one')).toBe(1);
});
