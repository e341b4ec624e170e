import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MidgeError } from '../../runtime/base/errors.ts';
import { PACKAGE_ROOT } from '../../runtime/platform/node/package-root.ts';

export const COMMAND = join(PACKAGE_ROOT, 'dist/midge.js');

/** The demo's folder and processes, which go when it ends, however it ends. */
export class DemoWorkspace {
  readonly folder = mkdtempSync(join(tmpdir(), 'midge-demo-'));
  readonly #children: { readonly child: ChildProcess; readonly closed: Promise<unknown> }[] = [];
  #isClosed = false;

  /** Runs a `midge` command until the demo ends. Resolves with its process id once it has printed `sign` so many times. */
  start(args: readonly string[], sign: string, times = 1): Promise<number> {
    if (this.#isClosed) throw new MidgeError('interrupted', 'the demo was stopped.');
    // The user's own settings must not point the demo at a real fleet.
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('MIDGE_')));
    // The IPC channel closes if the demo dies, even by `kill -9`, and the child then stops.
    const child = spawn(process.execPath, [COMMAND, ...args], { env, stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
    const closed = once(child, 'close');
    this.#children.push({ child, closed });
    let output = '';
    return new Promise((resolve, reject) => {
      const read = (chunk: Buffer): void => {
        output = (output + chunk).slice(-4096);
        if (output.split(sign).length > times) resolve(child.pid as number);
      };
      child.stdout?.on('data', read);
      child.stderr?.on('data', read);
      void closed.then(() => reject(new MidgeError('unreachable', `midge ${args[0]} stopped: ${output.trim()}`)));
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const { child } of this.#children) child.kill('SIGKILL');
    await Promise.all(this.#children.map(({ closed }) => closed));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
