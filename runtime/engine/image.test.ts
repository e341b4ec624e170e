import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { SEEDED } from '../../test/support/arbitraries.ts';
import { BareAgent, bareAgent, sharedEngine } from '../../test/support/bare-agent.ts';
import { KiB, MiB } from '../base/units.ts';
import { createEngine } from '../platform/node/engine-platform.ts';
import { difference, imageLengthOf, rebuild } from './image.ts';
import { Instance } from './instance.ts';
import { HEAP_START, SCRATCH_START, STATICS_END, STATICS_START } from './layout.ts';

const WORKOUT = `
  libc: () => [new Date(0).toString(), Date.parse('2020-01-01'), (0.1).toFixed(20), Math.sin(1e22), String(2n ** 200n)],
  text: () => ['É'.normalize('NFD').toLowerCase(), /\\p{L}+/iu.exec('été')[0], [3, 1, 2].sort(), eval('1 + 1')],
  fill() { for (const all = [];;) all.push('x'.repeat(all.length % 300), {}) },
  riddle(ctx, n) { kept.set(n % 2, Array.from({ length: 300 }, (_, i) => 'x'.repeat((i * n * 37) % 900)).filter((_, i) => i % 3)) },
  recurse() { const down = () => 1 + down(); down() },
  async keep(ctx, n) { kept.set(n, { n, bytes: new Uint8Array(n * 10) }); kept.delete(n - 3); await 0; return [...kept.keys()] }`;
const SMALL = { preamble: 'const kept = new Map()' };
/** Buffers that are dropped while loading leave gaps below what is kept. */
const GAPPY = {
  memory: MiB,
  preamble: `${SMALL.preamble}; const pins = [];
    { const dropped = []; for (let n = 0; n < 8; n++) dropped.push(new Uint8Array(40000).fill(7)), pins.push(new Uint8Array(30000).fill(n)) }`,
};

async function exposedAgent(options) {
  const create = vi.spyOn(Instance, 'create');
  const agent = await bareAgent(WORKOUT, { ...options, engine: createEngine() });
  const instance = await create.mock.results[0].value;
  create.mockRestore();
  return { agent, instance, memory: Buffer.from(instance.words.buffer) };
}

test.each([
  ['a small bundle', SMALL],
  ['a bundle whose image has gaps', GAPPY],
])('the turns of %s change nothing outside its image and the C stack', async (_, options) => {
  const { agent, memory } = await exposedAgent(options);
  const { shape } = agent.program;
  const limit = agent.program.limit + agent.program.memory / 2;
  // Marks every word that an image as large as the ceiling allows, with a loan, would hold.
  const covered = new Int32Array(limit / 4 + 2);
  shape.copyIn(new Int32Array(shape.lengthAt(limit)).fill(1), covered);
  expect(covered.subarray(HEAP_START / 4).includes(0)).toBe(options === GAPPY);
  covered.fill(1, (HEAP_START - MiB) / 4, HEAP_START / 4);
  const before = Buffer.from(memory.subarray(0, limit + MiB));

  const outcomes = await agent.tryAll([['libc'], ['text'], ['fill'], ['recurse'], ['keep', 1], ['keep', 900]]);
  await agent.engine.sleep(agent.program, agent.snapshot);

  expect(outcomes.map(({ fault }) => fault?.code).filter(Boolean)).toEqual(['out-of-memory', 'stack-overflow']);
  const strays = [];
  for (let address = 0; address < before.length; address += 4) {
    if (!covered[address / 4] && before.readInt32LE(address) !== memory.readInt32LE(address)) strays.push(address);
  }
  expect(strays).toEqual([]);
  expect(covered.subarray(STATICS_START / 4, STATICS_END / 4)).not.toContain(0);
  const beyond = memory.subarray(before.length, SCRATCH_START);
  expect(beyond.equals(Buffer.alloc(beyond.length))).toBe(true);
});

test("the allocator's lists name the same free chunks as a walk of the heap", async () => {
  const { agent, instance, memory } = await exposedAgent({ ...SMALL, memory: MiB });
  let most = 0;
  for (let round = 1; round <= 20; round++) {
    await agent.call('riddle', round);
    const sizes = [];
    for (let chunk = HEAP_START; chunk < instance.arena.top; chunk += memory.readInt32LE(chunk + 4) & ~7) {
      const head = memory.readInt32LE(chunk + 4);
      if ((head & 2) === 0) sizes.push(head & ~7);
    }
    expect(instance.arena.holes().sizes).toEqual(sizes);
    most = Math.max(most, sizes.length);
  }
  expect(most).toBeGreaterThan(50);
});

test('an image runs in another instance, whatever that has in the gaps', async () => {
  const agent = await bareAgent(`${WORKOUT}, pins: () => pins.map((pin) => pin[29999])`, GAPPY);
  const expected = [await agent.call('libc'), await agent.call('text'), [0, 1, 2, 3, 4, 5, 6, 7], [1, 2]];
  await agent.call('keep', 1);
  const other = await exposedAgent(SMALL);
  other.memory.fill(0xa5, HEAP_START, HEAP_START + 4 * MiB);
  agent.engine = other.agent.engine;
  const outcomes = await agent.tryAll([['libc'], ['text'], ['pins'], ['keep', 2]]);
  expect(outcomes.map(({ result }) => result)).toEqual(expected);
});

test('agents that share an instance, sleep and wake behave as one that is left alone', async () => {
  const programs = [(await bareAgent(WORKOUT, SMALL)).program, (await bareAgent(WORKOUT, GAPPY)).program];
  const step = fc.record({ who: fc.nat(3), n: fc.nat(12), staysAwake: fc.boolean(), fails: fc.boolean() });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 40 }), async (steps) => {
      const agents = [0, 1, 0, 1].map((index) => new BareAgent(sharedEngine, programs[index]));
      const models = agents.map(() => new Set());
      for (const { who, n, staysAwake, fails } of steps) {
        agents[who].staysAwake = staysAwake;
        if (fails) expect((await agents[who].try('recurse')).fault.code).toBe('stack-overflow');
        models[who].add(n).delete(n - 3);
        expect(await agents[who].call('keep', n)).toEqual([...models[who]]);
        expect(agents[who].snapshot.isAsleep).toBe(!staysAwake);
      }
    }),
    { ...SEEDED, numRuns: 15 },
  );
});

test('any image is rebuilt from its difference, whether it is longer or shorter than its base', () => {
  const words = fc.array(fc.oneof({ weight: 20, arbitrary: fc.constant(1) }, fc.constant(0), fc.integer()), {
    maxLength: 600,
    size: 'max',
  });
  fc.assert(
    fc.property(words, words, (baseWords, imageWords) => {
      const [base, image] = [Int32Array.from(baseWords), Int32Array.from(imageWords)];
      const runs = difference(base, image);
      const rebuilt = new Int32Array(imageLengthOf(runs)).fill(-1);
      rebuild(base, runs, rebuilt);
      expect(rebuilt.join()).toBe(image.join());
    }),
    SEEDED,
  );
});

test('a continuation survives sleep', async () => {
  const agent = await bareAgent(
    'async ask(ctx) { const mine = [1]; return [mine, await new Promise((go) => setTimeout(go, 5, 2))] }',
    {
      staysAwake: false,
    },
  );
  const { calls } = await agent.try('ask');
  const [resumed] = await agent.play([['resume', calls[0].wait]]);
  expect(resumed.result).toEqual([[1], 2]);
});

test('a sleeper that has handled 1,000 messages and left garbage takes under 5 KiB', async () => {
  const agent = await bareAgent('async litter(ctx, n) { const a = { text: "x".repeat(n) }; a.a = a; ctx.state.n = n }');
  await agent.tryAll(Array.from({ length: 1000 }, (_, n) => ['litter', n]));
  const { words } = await sharedEngine.sleep(agent.program, agent.snapshot);
  expect(words.byteLength).toBeLessThan(5 * KiB);
});

test('heap that is not in use is not in the image', async () => {
  const sizes = [];
  for (const memory of [128 * KiB, 4 * MiB]) {
    const agent = await bareAgent('one: () => 1', { memory });
    await agent.call('one');
    sizes.push(agent.snapshot.words.length);
  }
  expect(sizes[1]).toBe(sizes[0]);
});

test('Math.random differs between agents of one bundle, and goes on after sleep', async () => {
  const { program } = await bareAgent('roll: () => Math.random()');
  const rolls = new Set();
  for (let count = 0; count < 10; count++) {
    const agent = new BareAgent(sharedEngine, program, { staysAwake: false });
    rolls.add(await agent.call('roll')).add(await agent.call('roll'));
  }
  expect(rolls.size).toBe(20);
});
