import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { bareAgent } from '../../test/support/bare-agent.ts';
import { MiB } from '../units.ts';
import { Engine } from './engine.ts';
import { meteredPlatform } from './metered-platform.ts';

const wasmFile = readFileSync(createRequire(import.meta.url).resolve('@jitl/quickjs-wasmfile-release-sync/wasm'));
const engine = new Engine(meteredPlatform(wasmFile, randomBytes));
const HANG = 'Array.prototype.indexOf.call({ length: 2 ** 53 }, 1)';

test.each([
  ['a loop', 'for (;;);'],
  ['a built-in that never polls', HANG],
  ['a built-in inside a catch', `for (;;) try { ${HANG} } catch {}`],
  ['a sparse array', 'const sparse = []; sparse.length = 2 ** 32 - 1; sparse.includes(1)'],
  ['a search in text', '"a".repeat(2e6).indexOf("a".repeat(1e6) + "b")'],
  ['bulk copies', 'for (const bytes = new Uint8Array(6e6); ; ) bytes.copyWithin(1, 0)'],
])('with only its meter, the engine ends %s in a timeout, and undoes that turn alone', async (_, code) => {
  const actions = `count: (ctx) => ctx.state.n = (ctx.state.n ?? 0) + 1, bad(ctx) { ctx.state.n = 100; ${code} }`;
  const agent = await bareAgent(actions, { engine, budget: 50, memory: 8 * MiB });
  const outcomes = await agent.tryAll([['count'], ['count'], ['bad'], ['count']]);
  expect(outcomes.map(({ result, fault }) => result ?? fault.code)).toEqual([1, 2, 'timeout', 3]);
});

test('a hang at the top level fails the load', async () => {
  await expect(bareAgent('', { engine, preamble: HANG })).rejects.toMatchObject({ code: 'timeout' });
});

test('a turn is not charged for the time that its page was frozen', async () => {
  let looks = 0;
  const withFreezes = () => Math.floor(++looks / 100) * 60_000;
  const frozen = new Engine(meteredPlatform(wasmFile, randomBytes, withFreezes));
  const sum = 'sum() { let sum = 0; for (let n = 0; n < 1e6; n++) sum += Math.abs(n); return sum }';
  const agent = await bareAgent(sum, { engine: frozen, budget: 1000 });
  const before = looks;
  expect(await agent.call('sum')).toBe(499_999_500_000);
  expect(looks - before).toBeGreaterThan(100);
});
