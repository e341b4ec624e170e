import { KiB } from '../../runtime/base/units.ts';
import { Child } from './child.ts';

/**
 * For each path that it is sent: the start of the file, or an error; then a NUL, the exit status and a newline.
 * SIGTERM ends only the read. One that is stuck in the kernel then stays unanswered, so no others pile up behind it.
 */
const SCRIPT = `trap : TERM; while IFS= read -r path; do head -c ${4 * KiB} -- "$path" 2>&1; printf '\\000%s\\n' $?; done`;

/**
 * Reads a sensor's files in a small process of its own. Such a read can take seconds, or hang for good. In Node it
 * would hold one of the four threads that every other sensor and the store depend on.
 */
export class FileReader {
  #child: Child | undefined;

  async read(path: string, signal: AbortSignal): Promise<string> {
    signal.throwIfAborted();
    this.#child ??= new Child(['sh', '-c', SCRIPT], { env: { PATH: process.env.PATH, LC_ALL: 'C' } });
    const { stdin, stdout } = this.#child.process;
    const stop = (): void => this.#child?.signal('SIGTERM');
    let answer = '';
    signal.addEventListener('abort', stop);
    stdin.write(`${path}\n`);
    try {
      for await (const text of stdout.setEncoding('utf8').iterator({ destroyOnReturn: false })) {
        answer += text;
        const [, content = '', status] = /^(.*)\0(\d+)\n$/s.exec(answer) ?? [];
        if (status === '0') return content;
        if (status) throw new Error(`cannot read ${path}: ${reasonIn(content)}`);
      }
      throw new Error(`the process that reads ${path} ended`);
    } finally {
      signal.removeEventListener('abort', stop);
      if (!stdout.readable) void this.close();
    }
  }

  async close(): Promise<void> {
    const child = this.#child;
    this.#child = undefined;
    await child?.kill();
  }
}

const reasonIn = (errorText: string): string => errorText.trim().replace(/.*: /s, '').toLowerCase();
