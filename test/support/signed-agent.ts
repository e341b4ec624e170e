import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { generateKeyFiles, readSecretKey } from '../../cli/keys/key-files.ts';
import { signBundle } from '../../runtime/bundle/bundle.ts';
import { REGISTER } from '../../runtime/sdk/abi.ts';
import { midge, scratch } from './command.ts';

const COUNTER = `state: { count: 0 }, actions: { add: (ctx) => ++ctx.state.count, get: (ctx) => ctx.state.count,
  keep(ctx, { size }) { ctx.state.text = 'x'.repeat(size); return ++ctx.state.count; } }`;

export const request = (action, args, fields) =>
  `${JSON.stringify({ performative: 'request', content: { action, args }, ...fields })}\n`;

/** A folder that holds `key`, `key.pub` and a counting agent in `a.midge`, to run the command in. */
export function workplace() {
  const cwd = scratch();
  const path = (name) => join(cwd, name);
  generateKeyFiles(path('key'));
  const sign = (file, manifest = {}, definition = COUNTER) => {
    const fields = { name: 'probe', version: '1.0.0', memory: '1MiB', ...manifest };
    writeFileSync(path(file), signBundle(fields, `${REGISTER}({${definition}})`, readSecretKey(path('key'))));
  };
  sign('a.midge');
  const run = (line, input) => midge(line.split(' '), { cwd, input });
  const contents = () =>
    readdirSync(cwd, { recursive: true }).map((name) => [
      name,
      statSync(path(name)).isFile() && readFileSync(path(name)),
    ]);

  /** Bad input gets one clear message with no stack trace, and changes nothing. */
  async function expectRefusal(line, message, input) {
    const before = contents();
    const { code, stdout, stderr } = await run(line, input);
    expect(stderr).toMatch(message);
    expect(stderr).toMatch(/^error: .*\n(.*\n)?$/);
    expect([code, stdout, contents()]).toEqual([1, '', before]);
  }
  return { cwd, path, sign, run, expectRefusal };
}
