import { type ChildProcessWithoutNullStreams, type SpawnOptions, spawn } from 'node:child_process';
import { systemReason } from '../../runtime/platform/node/files.ts';

/** How much of the end of standard error is kept, to explain a failure. */
const KEPT_STDERR = 250;

interface ChildOptions extends Pick<SpawnOptions, 'cwd' | 'env'> {
  /** What to call it when it fails, if it is started through another program. */
  readonly name?: string;
}

/** A program that a driver runs. It has a process group of its own, so that Ctrl-C reaches only the device. */
export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  /** Resolves once it has ended, with what went wrong, if anything did. */
  readonly ended: Promise<string | undefined>;
  #hasEnded = false;

  constructor([program = '', ...args]: readonly string[], { name = program, ...options }: ChildOptions = {}) {
    let errorText = '';
    this.process = spawn(program, args, { ...options, detached: true });
    this.ended = new Promise((resolve) => {
      this.process.on('error', (error) => resolve(`cannot run ${program}: ${systemReason(error)}`));
      this.process.on('close', (code, signal) => {
        const how = code === null ? `was ended by ${signal}` : `exited with ${code}`;
        this.#hasEnded = true;
        resolve(code === 0 ? undefined : `${name} ${how}${errorText && `: ${errorText.trim()}`}`);
      });
    });
    this.process.stdin.on('error', () => undefined);
    this.process.stderr.setEncoding('utf8').on('data', (text) => {
      errorText = (errorText + text).slice(-KEPT_STDERR);
    });
  }

  /** Signals it, and whatever it has started. */
  signal(name: NodeJS.Signals): void {
    const { pid } = this.process;
    try {
      if (pid !== undefined && !this.#hasEnded) process.kill(-pid, name);
    } catch {
      // It has just ended by itself.
    }
  }

  async kill(): Promise<void> {
    const { stdout, stderr } = this.process;
    this.signal('SIGKILL');
    // Something that left the group could hold these open for ever.
    for (const stream of [stdout, stderr]) stream.destroy();
    await this.ended;
  }

  /** All that it prints, once it has exited with 0. */
  async output(limit: number, signal?: AbortSignal): Promise<string> {
    const chunks: Buffer[] = [];
    let length = 0;
    const kill = (): void => void this.kill();
    signal?.addEventListener('abort', kill);
    this.process.stdin.end();
    this.process.stdout.on('data', (chunk: Buffer) => {
      length += chunk.length;
      if (length > limit) kill();
      else chunks.push(chunk);
    });
    const problem = await this.ended;
    signal?.removeEventListener('abort', kill);
    if (length > limit) throw new Error(`it printed more than its limit of ${limit} bytes`);
    if (problem) throw new Error(problem);
    return Buffer.concat(chunks).toString();
  }
}
