import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { onTestFinished } from 'vitest';

export const MIDGE = resolve('dist/midge.js');

/** A developer's own settings must not point a test at a real fleet. */
const inherited = () => Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('MIDGE_')));

/** A folder that goes when the test ends. */
export function scratch(whenFinished = onTestFinished) {
  const folder = mkdtempSync(join(tmpdir(), 'midge-test-'));
  whenFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** Writes an agent's folder. `definition` is what goes inside `defineAgent({ ... })`. */
export function writeAgent(definition, manifest = {}, preamble = '', folder = scratch()) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'agent.json'), JSON.stringify({ name: 'probe', version: '1.0.0', ...manifest }));
  const source = `import { defineAgent } from 'midge-agents';\n${preamble}\nexport default defineAgent({${definition}});\n`;
  writeFileSync(join(folder, 'agent.ts'), source);
  return folder;
}

/** Starts a program that is killed when the test ends, and collects what it prints. */
export function launch(program, args, options = {}, whenFinished = onTestFinished) {
  const child = spawn(program, args, { ...options, env: { ...inherited(), ...options.env } });
  const output = { stdout: '', stderr: '' };
  const closed = once(child, 'close').then(([code]) => ({ code, ...output }));
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding(options.encoding ?? 'utf8').on('data', (text) => {
      output[name] += text;
      child.emit('output');
    });
  }
  // The program may exit before it has read all of its input.
  child.stdin.on('error', () => undefined);
  const kill = (signal = 'SIGKILL') => {
    child.kill(signal);
    return closed;
  };
  whenFinished(() => kill());

  /** Resolves with the match once the program has printed something that fits. */
  async function printed(pattern) {
    for (let isClosed = false; ; ) {
      const match = pattern.exec(output.stdout + output.stderr);
      if (match) return match;
      if (isClosed)
        throw new Error(`${args.join(' ')} ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
      isClosed = await Promise.race([once(child, 'output').then(() => false), closed.then(() => true)]);
    }
  }
  return { child, output, closed, kill, printed };
}

export const startMidge = (args, options) => launch(process.execPath, [MIDGE, ...args], options);

/** Runs the command to its end. */
export function midge(args, { input = '', ...options } = {}) {
  const { child, closed } = startMidge(args, options);
  child.stdin.end(input);
  return closed;
}

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
