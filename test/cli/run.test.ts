import { chmodSync, mkdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { LmdbStore } from '../../runtime/platform/node/lmdb/store.ts';
import { jsonLines, launch, MIDGE, startMidge, writeAgent } from '../support/command.ts';
import { request, workplace } from '../support/signed-agent.ts';

const RUN = 'run a.midge --trust key.pub';
const DURABLE = `${RUN} --data data`;
const contents = ({ stdout }) => jsonLines(stdout).map(({ content }) => content);

test('a bad line gets an error with its number, and the rest go on', async () => {
  const lines = [
    `\ufeff${request('add').trim()}\r\n\n`,
    '{oops\n',
    request('add', {}, { replyWit: 'r' }),
    request('add', {}, { receivers: ['other@pi'] }),
    Buffer.from([0xff, 0x0a]),
    `${'x'.repeat(9_000_000)}\n`,
    request('add').trim(),
  ];
  const result = await workplace().run(RUN, Buffer.concat(lines.map((line) => Buffer.from(line))));
  expect([result.code, contents(result)]).toEqual([0, [1, 2]]);
  expect(result.stderr.match(/(?<=^error: line )\d+/gm)).toEqual(['3', '4', '5', '6', '7']);
});

test('a message spread over lines, a source file and a needless --trust are each explained', async () => {
  const { run, path, expectRefusal } = workplace();
  writeAgent('', {}, '', path('agent'));
  const { stderr } = await run('run agent --trust key.pub', '{\n"performative": "inform" }\n');
  expect(stderr).toMatch(/^warning: --trust is not used.*\nerror: line 1: each line must be one whole message/);
  await expectRefusal('run agent/agent.ts', 'Give its folder');
  await expectRefusal('run agent --config agent', 'agent is a folder');
});

test('far more lines than a mailbox holds are all answered, in order', async () => {
  const result = await workplace().run(RUN, request('add').repeat(20_000));
  expect(contents(result)).toEqual(Array.from({ length: 20_000 }, (_, index) => index + 1));
});

test('a failed turn is an answer, and its log shows the TypeScript line', async () => {
  const { run, path } = workplace();
  writeAgent("actions: {\nfail(): never {\nthrow new Error('no');\n} }", {}, '', path('agent'));
  const result = await run('run agent', request('fail'));
  expect([result.code, contents(result)]).toEqual([0, [{ code: 'handler-error', message: 'no' }]]);
  expect(result.stderr).toMatch(/at fail \(agent\.ts:5:/);
});

test('at the end of input, a short wait is seen through, a request is interrupted, and timers hold nothing up', async () => {
  const { run, sign } = workplace();
  const definition = `start(ctx) { ctx.every('tick', 5); }, timers: { tick() {} }, actions: {
    nap: () => new Promise((done) => setTimeout(done, 50, 'rested')), ask: (ctx) => ctx.request('ops@gateway', 'ping') }`;
  sign('a.midge', {}, definition);
  const result = await run(RUN, request('ask') + request('nap'));
  expect([result.code, contents(result)]).toMatchObject([0, ['ping', 'rested', { code: 'interrupted' }]]);
});

test('--config and --io reach the agent, and outputs are shown', async () => {
  const { run, sign, path, expectRefusal } = workplace();
  const definition = "start(ctx) { ctx.io.write('out', ctx.io.read('in') + ctx.config.add); }";
  sign('a.midge', { grants: ['io:read:in', 'io:write:out'], config: { add: 1 } }, definition);
  writeFileSync(path('config.json'), '{ "add": 10 }');
  expect((await run(`${RUN} --io in=5 --config config.json`)).stderr).toBe('output out = 15\n');
  await expectRefusal(`${RUN} --io in`, 'expected NAME=VALUE');
  await expectRefusal('run a.midge', '--trust');
});

describe('--data', () => {
  test('keeps the state, takes a newer bundle, and refuses an older one or another app', async () => {
    const { run, sign, path } = workplace();
    expect(contents(await run(DURABLE, request('add')))).toEqual([1]);
    expect(statSync(path('data')).mode & 0o777).toBe(0o700);
    sign('a.midge', { version: '1.1.0' });
    expect(contents(await run(DURABLE, request('add')))).toEqual([2]);
    sign('a.midge');
    expect(await run(DURABLE, request('add'))).toMatchObject({ code: 1, stderr: expect.stringContaining('is older') });
    sign('a.midge', { name: 'other' });
    expect(await run(DURABLE)).toMatchObject({ code: 1, stderr: expect.stringContaining('belongs to probe') });
  });

  test('takes an edited folder under the same version', async () => {
    const { run, path } = workplace();
    writeAgent('state: { a: 0 }, actions: { add: (ctx) => ++ctx.state.a }', {}, '', path('agent'));
    await run('run agent --data data', request('add'));
    writeAgent('state: { a: 0, b: 5 }, actions: { get: (ctx) => ctx.state }', {}, '', path('agent'));
    expect(contents(await run('run agent --data data', request('get')))).toEqual([{ a: 1, b: 5 }]);
  });

  test('repairs a stored bundle that was altered, from the one given', async () => {
    const { run, path } = workplace();
    await run(DURABLE, request('add'));
    const store = new LmdbStore(path('data'));
    const [[key, bytes]] = await store.range('solo', 'bundle/', '', 1);
    await store.commit('solo', await store.claim('solo'), [[key, bytes.with(150, bytes[150] ^ 1)]]);
    await store.close();
    const result = await run(DURABLE, request('add'));
    expect([contents(result), result.stderr]).toEqual([[2], expect.stringContaining('altered or damaged')]);
  });

  test('refuses data that was cut short', async () => {
    const { run, path, expectRefusal } = workplace();
    await run(DURABLE, request('add'));
    truncateSync(path('data/midge.mdb'), 8192);
    await expectRefusal(DURABLE, 'midge.mdb is cut short');
  });

  test('does not take over a folder that is shared with other users', async () => {
    const { path, expectRefusal } = workplace();
    mkdirSync(path('data'));
    chmodSync(path('data'), 0o1777);
    await expectRefusal(DURABLE, 'shared with other users');
    expect(statSync(path('data')).mode & 0o7777).toBe(0o1777);
  });

  test('two processes open one folder: the second refuses, until the first is killed', async () => {
    const { run, cwd } = workplace();
    const first = startMidge(DURABLE.split(' '), { cwd });
    first.child.stdin.write(request('add'));
    await first.printed(/"content":1/);
    const inUse = expect.stringContaining(`in use by process ${first.child.pid}`);
    expect(await run(DURABLE, request('add'))).toMatchObject({ code: 1, stdout: '', stderr: inUse });
    first.child.stdin.write(request('add'));
    await first.printed(/"content":2/);
    await first.kill();
    expect(contents(await run(DURABLE, request('add')))).toEqual([3]);
  });

  test('killed in mid-stream: every answer given is on disk, and no count is given twice', async () => {
    const { run, cwd } = workplace();
    const counts = [];
    for (const answers of [1, 300, 3000]) {
      const node = startMidge(DURABLE.split(' '), { cwd });
      node.child.stdin.write(request('add').repeat(50_000));
      await node.printed(new RegExp(`^(.*\\n){${answers}}`));
      const { stdout } = await node.kill();
      counts.push(...contents({ stdout: stdout.slice(0, stdout.lastIndexOf('\n')) }));
    }
    counts.push(...contents(await run(DURABLE, request('add'))));
    expect(counts.length).toBeGreaterThan(3301);
    expect(counts.filter((count, index) => count <= counts[index - 1])).toEqual([]);
  });

  test('the disk is full: one message, nothing unsaved is answered, and nothing old is lost', async () => {
    const { run, cwd } = workplace();
    await run(DURABLE, request('add'));
    const args = ['-c', 'ulimit -f 200 && exec "$@"', 'sh', process.execPath, MIDGE, ...DURABLE.split(' ')];
    const node = launch('sh', args, { cwd });
    node.child.stdin.write(request('keep', { size: 300_000 }));
    const stderr = expect.stringMatching(/^error: cannot write to storage: .*\n$/);
    expect(await node.closed).toMatchObject({ code: 1, stdout: '', stderr });
    expect(contents(await run(DURABLE, request('get')))).toEqual([1]);
  });

  test('SIGTERM runs the stop hook and saves what it did', async () => {
    const { run, sign, cwd } = workplace();
    sign('a.midge', {}, 'stop(ctx, { reason }) { ctx.state.reason = reason; }, actions: { get: (ctx) => ctx.state }');
    const node = startMidge(DURABLE.split(' '), { cwd });
    node.child.stdin.write(request('get'));
    await node.printed(/inform/);
    expect(await node.kill('SIGTERM')).toMatchObject({ code: 0 });
    expect(contents(await run(DURABLE, request('get')))).toEqual([{ reason: 'shutdown' }]);
  });
});
