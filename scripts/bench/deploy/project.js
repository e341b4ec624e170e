import { execFile } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { scratchFolder } from '../measuring.js';

export const MIDGE = resolve('dist/midge.js');

/** Real libraries, so that the code compresses and compiles as users' does. */
export const SIZES = {
  '20 KB': { memory: '256KiB', libraries: ['@jridgewell/trace-mapping'] },
  '200 KB': { memory: '2MiB', libraries: ['valibot', '@noble/ciphers/aes.js', '@noble/ed25519'] },
};

export const midge = (...args) => promisify(execFile)(process.execPath, [MIDGE, ...args], { maxBuffer: 1e8 });

/** An agent's folder, in which each `edit` adds a line and raises the version. It notes the longest gap in its turns. */
export class Project {
  folder = scratchFolder();
  #lines = [];

  constructor({ memory, libraries }) {
    Object.assign(this, { memory, libraries });
    symlinkSync(resolve('node_modules'), join(this.folder, 'node_modules'));
    this.edit();
  }

  get marker() {
    return `edit ${this.#lines.length} is running`;
  }

  edit({ raisesVersion = true } = {}) {
    const { folder, memory, libraries } = this;
    const count = this.#lines.push(`if (ctx.state.gap > ${1000 + this.#lines.length}) ctx.state.gap = -1;`);
    if (raisesVersion)
      writeFileSync(join(folder, 'agent.json'), JSON.stringify({ name: 'pump', version: `1.0.${count}`, memory }));
    writeFileSync(
      join(folder, 'agent.ts'),
      `${libraries.map((name, index) => `import * as library${index} from '${name}';`).join('\n')}
      export default {
        state: { last: 0, gap: 0 },
        start() { console.log('${this.marker}'); },
        timers: { beat(ctx) {
          ctx.state = { last: Date.now(), gap: Math.max(ctx.state.gap, Date.now() - ctx.state.last) };
          ${this.#lines.join('\n')}
        } },
        actions: {
          names: () => [${libraries.map((_, index) => `library${index}`)}].flatMap(Object.keys),
          watch(ctx) { ctx.state = { last: Date.now(), gap: 0 }; ctx.every('beat', 1); },
          gap(ctx) { ctx.cancel('beat'); return ctx.state.gap; },
        },
      };`,
    );
    return this;
  }

  async build(keyFile) {
    const file = join(this.folder, 'pump.midge');
    await midge('build', this.folder, '--key', keyFile, '--out', file);
    return file;
  }
}
