import { EventEmitter, once } from 'node:events';
import { type FSWatcher, readdirSync, watch } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

/** An editor saves in several steps. This is long enough for the last of them. */
const SETTLING_TIME = 15;
const SOURCE = /\.([cm]?[jt]sx?|json)$/;

const isSkipped = (name: string): boolean => name === 'node_modules' || name.startsWith('.');
const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === 'ENOENT';

/** Watches an agent's files. It watches their folders, since many editors save by replacing a file. */
export class SourceWatch {
  readonly #watchers: FSWatcher[] = [];
  #hasChanged = false;
  readonly #events = new EventEmitter();

  constructor(private readonly folder: string) {}

  /** Watches the agent's own folders, and those of the other files that it needs. Paths are relative to its folder. */
  cover(files: readonly string[]): void {
    const outside = files
      .filter((file) => !file.includes('node_modules'))
      .map((file) => dirname(resolve(this.folder, file)));
    const own = foldersUnder(resolve(this.folder));
    // A checkout may take the folder away for a while.
    const wanted = new Set([...(own.length > 0 ? own : [dirname(resolve(this.folder))]), ...outside]);
    const old = this.#watchers.splice(0);
    for (const path of wanted) this.#watch(path);
    for (const watcher of old) watcher.close();
  }

  /** Resolves once something has been saved since the last call. */
  async changed(): Promise<void> {
    if (!this.#hasChanged) await once(this.#events, 'change');
    await delay(SETTLING_TIME);
    this.#hasChanged = false;
  }

  close(): void {
    for (const watcher of this.#watchers) watcher.close();
  }

  #watch(path: string): void {
    const onEvent = (_: string, name: string | null): void => {
      // A name with no extension may be a new folder.
      if (name && (isSkipped(name) || (name.includes('.') && !SOURCE.test(name)))) return;
      this.#hasChanged = true;
      this.#events.emit('change');
    };
    try {
      this.#watchers.push(watch(path, onEvent).on('error', () => undefined));
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
  }
}

function foldersUnder(folder: string): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    const children = entries.filter((entry) => entry.isDirectory() && !isSkipped(entry.name));
    return [folder, ...children.flatMap(({ name }) => foldersUnder(join(folder, name)))];
  } catch (error) {
    if (!isMissing(error)) throw error;
    return [];
  }
}
