import { generateKeyPairSync } from 'node:crypto';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { generateKeyFiles } from '../../cli/keys/key-files.ts';
import { jsonLines, launch, midge, writeAgent } from '../support/command.ts';
import { request, workplace } from '../support/signed-agent.ts';

const TYPED_AGENT = `import { defineAgent } from 'midge-agents';
export default defineAgent({
  state: { target: 20, heating: false },
  start(ctx) { ctx.every('check', 5_000); },
  timers: {
    check(ctx) {
      ctx.state.heating = ctx.io.read('temperature') < ctx.state.target;
      ctx.io.write('heater', ctx.state.heating);
    },
  },
  actions: {
    setTarget(ctx, args: { celsius: number }) { ctx.state.target = args.celsius; return ctx.state; },
    unannotated(ctx, args) { ctx.state.target = args.celsius; },
    destructured(ctx, { celsius = 20 }) { ctx.state.target = celsius; },
    optional: (ctx, args?: { by?: number }) => ctx.state.target + (args?.by ?? 1),
    async relay(ctx, _, message) { console.log(message.sender, await ctx.request<number>('peer', {}, { timeout: 5 })); },
    wrong(ctx) {
      // @ts-expect-error: types flow from the state
      ctx.state.target = 'warm';
    },
  },
  on: { 'query-ref'(ctx, message) { ctx.reply(message, 'inform', ctx.state); } },
  upgrade: (old, { from }) => ({ ...old, heating: false }),
});`;

describe('midge new', () => {
  test('makes an agent that runs with no install, and whose own test passes', async () => {
    const { run, path } = workplace();
    await run('new counter');
    expect(jsonLines((await run('run counter', request('add', { amount: 2 }))).stdout)[0].content).toEqual({
      count: 2,
    });
    const { code, stdout } = await launch(process.execPath, ['--test'], { cwd: path('counter') }).closed;
    expect([code, stdout]).toEqual([0, expect.stringContaining('pass 2')]);
  });

  test("makes a folder where the SDK's types hold under strict tsc", async () => {
    const { run, path } = workplace();
    await run('new typed');
    writeFileSync(path('typed/example.ts'), TYPED_AGENT);
    const paths = { 'midge-agents': [resolve('runtime/authoring/index.ts')] };
    const compilerOptions = { paths, allowImportingTsExtensions: true, lib: ['ESNext', 'DOM'] };
    writeFileSync(path('typed/check.json'), JSON.stringify({ extends: './tsconfig.json', compilerOptions }));
    const tsc = launch(process.execPath, ['node_modules/typescript/bin/tsc', '-p', path('typed/check.json')]);
    expect(await tsc.closed).toMatchObject({ code: 0, stdout: '' });
  });

  test('overwrites nothing', async () => {
    const { path, expectRefusal } = workplace();
    writeAgent('', {}, '', path('mine'));
    await expectRefusal('new mine', 'already exists');
  });
});

test('keygen makes private files, and never overwrites either', async () => {
  const { run, path, expectRefusal } = workplace();
  expect(JSON.parse((await run('keygen keys/new --json')).stdout)).toMatchObject({ publicKey: 'keys/new.pub' });
  expect(statSync(path('keys/new')).mode & 0o777).toBe(0o600);
  await expectRefusal('keygen keys/new', 'never overwritten');
  writeFileSync(path('half.pub'), 'kept');
  await expectRefusal('keygen half', 'half.pub already exists');
});

describe('midge build', () => {
  test('gives the same bytes wherever the folder is, and they verify', async () => {
    const { run, path } = workplace();
    for (const folder of ['one', 'deep/two']) {
      writeAgent('actions: { get: () => answer }', {}, "import answer from 'answer';", path(folder));
      mkdirSync(path(`${folder}/node_modules/answer`), { recursive: true });
      writeFileSync(path(`${folder}/node_modules/answer/index.js`), 'module.exports = 42;');
    }
    writeFileSync(path('deep/two/agent.json'), '\ufeff{\r\n"version": "1.0.0", "name": "probe"}');
    expect((await run('build one --key key')).stdout).toMatch(/Loaded, it takes [\d.]+ KiB of its 256 KiB/);
    await run('build deep/two --key key --out two.midge');
    expect(readFileSync(path('two.midge'))).toEqual(readFileSync(path('probe.midge')));
    expect(JSON.parse((await run('verify two.midge --trust key.pub --json')).stdout)).toMatchObject({ name: 'probe' });
  });

  test('warns of each use of a global that agents lack, and shows what takes the room', async () => {
    const { run, path } = workplace();
    const lines = [
      "import bulky from '@some/bulky'; import { twice } from './twice.ts';",
      'const get = (url) => fetch(new URL(url));',
      'const load = (name) => [require(name), { Intl }];',
    ];
    writeAgent('actions: { get, load, bulky, twice }', {}, lines.join('\n'), path('agent'));
    writeFileSync(path('agent/twice.ts'), 'export const twice = () =>\n  process.pid * 2;');
    mkdirSync(path('agent/node_modules/@some/bulky'), { recursive: true });
    writeFileSync(
      path('agent/node_modules/@some/bulky/index.js'),
      `export default () => Buffer.from('${'x'.repeat(4000)}');`,
    );
    const { code, stdout, stderr } = await run('build agent --key key');
    expect(code).toBe(0);
    expect(stderr.trimEnd().split('\n')).toEqual([
      'warning: agent/node_modules/@some/bulky/index.js:1: agents have no global "Buffer".',
      'warning: agent/twice.ts:2: agents have no global "process".',
      'warning: agent/agent.ts:3: agents have no global "fetch".',
      'warning: agent/agent.ts:3: agents have no global "URL".',
      'warning: agent/agent.ts:4: agents have no global "require".',
      'warning: agent/agent.ts:4: agents have no global "Intl".',
    ]);
    expect(stdout).toMatch(/\nCODE +SIZE +SHARE\n@some\/bulky \(package\) +3\.9 KiB +9\d%\nagent\.ts .*\n/);
    const { parts } = JSON.parse((await run('build agent --key key --json')).stdout);
    expect(parts.map(({ name }) => name).sort()).toEqual(['@some/bulky', 'agent.ts', 'twice.ts']);
  });

  test('does not warn of a local, a property, text, a guarded use, a polyfill or a global that exists', async () => {
    const { run, path } = workplace();
    const actions = `local(ctx, { fetch }) { const URL = ctx.self; return fetch(URL, arguments, this) },
      property: (ctx, args) => [args.Intl, { document: 1 }, globalThis.window, 'navigator.language', /* Blob */],
      guarded: () => (typeof process === 'undefined' ? 0 : process.pid),
      tested: () => (globalThis.structuredClone ? structuredClone(1) : typeof globalThis.atob === 'function' && atob('')),
      async *words() { yield await ['let static of get eval implements __proto__ constructor Infinity'] },
      polyfilled: () => Buffer.from('a'),
      present: () => [console, setTimeout, TextEncoder, crypto, Map, undefined, NaN]`;
    writeAgent(`actions: { ${actions} }`, {}, 'globalThis.Buffer = Uint8Array;', path('agent'));
    expect(await run('build agent --key key')).toMatchObject({ code: 0, stderr: '' });
  });

  test('a search for a polyfill that goes wrong still warns, and does not fail the build', async () => {
    const { run, path } = workplace();
    writeAgent('actions: { get: () => fetch() }', {}, 'Object.fromEntries = undefined;', path('agent'));
    expect(await run('build agent --key key')).toMatchObject({ code: 0, stderr: expect.stringContaining('"fetch"') });
  });

  test.each([
    ['a package that is not installed', ['', {}, 'import "left-out";'], /agent\.ts:2.*"left-out". Install it/],
    ['top-level await', ['', {}, 'await 0;'], /agent\.ts:2.*Move this into a handler/],
    ['a mistyped field', ['', { memroy: '1MiB' }], /agent\.json: unknown field "memroy". Did you mean "memory"/],
    ['a mistyped unit', ['', { memory: '128kb' }], /"memory": unknown unit "kb". Did you mean "KiB"/],
    ['a syntax error', ['', {}, 'const = 1;'], /agent\.ts:2:7: /],
    [
      'a node: import',
      ['', {}, "import fs from 'node:fs'; fs.x();"],
      /agent\.ts:2:\d+: an agent cannot import "node:fs"/,
    ],
    ['a bare Node import', ['', {}, "import fs from 'fs'; fs.x();"], /agent\.ts:2:\d+: an agent cannot import "fs"/],
    ['a throw at top level', ['', {}, "throw new Error('early');"], /does not load.*early\n.*agent\.ts:2/],
    ['a mistyped part', ['action: {}'], /Did you mean "actions"/],
    ['a mistyped performative', ['on: { query_ref() {} }'], /Did you mean "query-ref"/],
    ['state that cannot be stored', ['state: { seen: new Set() }'], /state\.seen/],
    ['code that does not fit', ['', { memory: '128KiB' }, 'globalThis.a = new Uint8Array(1e5);'], /128 KiB/],
    ['too much heap for its profile', ['', { memory: '1MiB', profiles: ['palm'] }], /a palm allows 256 KiB/],
  ])('refuses %s', async (_, [definition, manifest = {}, preamble = ''], message) => {
    const { path, expectRefusal } = workplace();
    writeAgent(definition, manifest, preamble, path('agent'));
    await expectRefusal('build agent --key key', message);
  });

  test.each([
    ['agent.json', '{\n"name": "probe",\n}', /agent\.json: invalid JSON at line 3, column 1/],
    ['agent.json', '{"name": "probe",\n"name": "other"}', /line 2, column 1: the key "name" is given twice/],
    ['agent.json', '{\n\n"name": NaN\n\n}', /agent\.json: invalid JSON/],
    ['agent.json', Buffer.from('\ufeff{}', 'utf16le'), /not UTF-8/],
    ['agent.ts', 'export const agent = {};', /no default export/],
  ])('refuses a broken %s (%#)', async (file, text, message) => {
    const { path, expectRefusal } = workplace();
    writeFileSync(join(writeAgent('', {}, '', path('agent')), file), text);
    await expectRefusal('build agent --key key', message);
  });

  test('refuses a wrong key file, a wrong folder, and an --out that would destroy a key', async () => {
    const { path, expectRefusal } = workplace();
    writeAgent('', {}, '', path('agent'));
    const pem = { type: 'pkcs8', format: 'pem' };
    const locked = { ...pem, cipher: 'aes-128-cbc', passphrase: 'test' };
    writeFileSync(path('other'), generateKeyPairSync('x25519').privateKey.export(pem));
    writeFileSync(path('locked'), generateKeyPairSync('ed25519').privateKey.export(locked));
    await expectRefusal('build agent --key key.pub', 'is a public key');
    await expectRefusal('build agent --key other', 'not Ed25519');
    await expectRefusal('build agent --key locked', 'needs a passphrase');
    await expectRefusal('build agent --key agent/agent.json', 'not a key in PEM form');
    await expectRefusal('build agent --key missing', 'cannot read missing: no such file');
    await expectRefusal('build nowhere --key key', 'has no agent.json');
    await expectRefusal('build agent --key key --out key', 'is not a bundle');
  });
});

test.each(['verify BUNDLE', 'run BUNDLE --data data'])(
  'midge %s refuses what is not signed by a trusted key',
  async (verb) => {
    const { path, expectRefusal } = workplace();
    const bytes = readFileSync(path('a.midge'));
    writeFileSync(path('altered'), bytes.with(150, bytes[150] ^ 1));
    writeFileSync(path('short'), bytes.subarray(0, -1));
    generateKeyFiles(path('other'));
    const line = (bundle, key) => `${verb.replace('BUNDLE', bundle)} --trust ${key}`;
    await expectRefusal(line('altered', 'key.pub'), 'signature does not match');
    await expectRefusal(line('short', 'key.pub'), 'altered or damaged');
    await expectRefusal(line('a.midge', 'other.pub'), 'unknown key');
    await expectRefusal(line('a.midge', 'key'), 'is a private key');
  },
);

describe('midge acl', () => {
  const message = { performative: 'inform', sender: 'a@x', receivers: ['b@y'], content: { é: { $bytes: 'AQI=' } } };

  test('converts to CBOR and back', async () => {
    const input = JSON.stringify(message, undefined, 2);
    const cbor = await midge(['acl', '--from', 'json', '--to', 'cbor'], { input, encoding: 'hex' });
    const json = await midge(['acl', '--from', 'cbor', '--to', 'json'], { input: Buffer.from(cbor.stdout, 'hex') });
    expect(JSON.parse(json.stdout)).toEqual(message);
  });

  test.each([
    ['json', '', 'empty'],
    ['json', '{\n\n\n"a": x\n\n\n}', 'invalid JSON'],
    ['json', JSON.stringify({ ...message, performative: 'infrom' }), 'Did you mean "inform"?'],
    ['cbor', JSON.stringify(message), 'CBOR'],
    ['yaml', '', 'json, cbor'],
  ])('refuses bad %s (%#)', async (form, input, text) => {
    await workplace().expectRefusal(`acl --from ${form} --to json`, text, input);
  });
});
