import { existsSync, lstatSync, readdirSync, symlinkSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { checkName } from '../../runtime/acl/address.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { MiB } from '../../runtime/base/units.ts';
import { makeFolder, readBytes, writeFile } from '../../runtime/platform/node/files.ts';
import { PACKAGE_ROOT } from '../../runtime/platform/node/package-root.ts';
import { print, shellWord } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

const TEMPLATE = join(PACKAGE_ROOT, 'cli/template');
const KIT = join(PACKAGE_ROOT, 'dist/kit');

export const create: Verb = (program) =>
  program.verb('new <dir>', 'start an agent that works, with its test', 'midge new counter').action(createAgent);

function createAgent(folder: string): void {
  const folderName = basename(resolve(folder));
  const name = checkName(folderName.replace(/[^\w-]+/g, '-').replace(/^[_-]+/, ''));
  const files = filesFor(name);
  const taken = Object.keys(files).find((file) => existsSync(join(folder, file)));
  if (taken) throw new MidgeError('conflict', `${join(folder, taken)} already exists. Choose a new folder.`);
  makeFolder(folder);
  for (const [file, contents] of Object.entries(files)) writeFile(join(folder, file), contents);
  linkKit(join(folder, 'node_modules'));
  print(`Made the agent ${name} in ${folder}. Try it, and run its test:

  echo '{"performative":"request","content":{"action":"add"}}' | midge run ${shellWord(folder)}
  cd ${shellWord(folder)} && npm test`);
}

/** Does what `npm install` would, so that the types and the test work at once. */
function linkKit(modules: string): void {
  const link = join(modules, 'midge-agents');
  makeFolder(modules);
  if (!lstatSync(link, { throwIfNoEntry: false })) symlinkSync(KIT, link, 'junction');
}

function filesFor(name: string): Record<string, string | Uint8Array> {
  const json = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;
  const compilerOptions = { strict: true, noEmit: true, target: 'ES2023', module: 'Preserve', skipLibCheck: true };
  return {
    ...Object.fromEntries(readdirSync(TEMPLATE).map((file) => [file, readBytes(join(TEMPLATE, file), MiB)])),
    'agent.json': json({ name, version: '1.0.0' }),
    'tsconfig.json': json({ compilerOptions }),
    // Only for the editor's types and the test: building needs neither.
    'package.json': json({
      private: true,
      type: 'module',
      scripts: { test: 'node --test' },
      devDependencies: { 'midge-agents': `file:${KIT}` },
    }),
  };
}
