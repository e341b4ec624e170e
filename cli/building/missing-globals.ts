import { join } from 'node:path';
import { originalPositionFor, TraceMap } from '@jridgewell/trace-mapping';
import { transform } from 'esbuild';
import { PI } from '../../runtime/base/profiles.ts';
import type { Engine } from '../../runtime/engine/engine.ts';
import { GUESTS } from '../../runtime/features/index.ts';
import { REGISTER } from '../../runtime/sdk/abi.ts';
import type { Build } from './build-agent.ts';

const MOST_WARNINGS = 20;
const WORD = /(?<![\w$])[A-Za-z_$][\w$]{0,63}(?![\w$])/g;
const NOT_VARIABLES =
  `arguments break case catch class const continue debugger default delete do else enum export extends
  false finally for function if import in instanceof new null return super switch this throw true try typeof var void
  while with`.split(/\s+/);
const MARK = '__midgeGlobal_';
const MARKED = new RegExp(`(typeof )?${MARK}([\\w$]+)`, 'g');

interface Use {
  readonly name: string;
  readonly file: string;
  readonly line: number;
  readonly isTypeof: boolean;
}

/** A line for each use of a global that agents lack. A file that tests a name with `typeof` is trusted with it. */
export async function warnOfMissingGlobals(
  folder: string,
  { code, sourceMap }: Pick<Build, 'code' | 'sourceMap'>,
  engine: Engine,
): Promise<string[]> {
  const uses = await findGlobalUses(code, sourceMap);
  const guarded = new Set(uses.filter(({ isTypeof }) => isTypeof).map(({ name, file }) => `${name} ${file}`));
  const unguarded = uses.filter(({ name, file }) => !guarded.has(`${name} ${file}`));
  let missing = await missingAfter('', [...new Set(unguarded.map(({ name }) => name))], engine);
  // The bundle may bring a polyfill.
  if (missing.length > 0) missing = await missingAfter(code, missing, engine);
  const warnings = unguarded
    .filter(({ name }) => missing.includes(name))
    .map(({ name, file, line }) => `${join(folder, file)}:${line}: agents have no global "${name}".`);
  const lines = [...new Set(warnings)];
  const more = lines.splice(MOST_WARNINGS).length;
  return [...lines, ...(more > 0 ? [`and ${more} more.`] : [])].map((line) => `warning: ${line}`);
}

/** esbuild's `define` replaces a word only where it is a variable that nothing declares. */
async function findGlobalUses(code: string, sourceMap: string): Promise<Use[]> {
  // esbuild turns a `require` that it cannot resolve into a call of its own `__require`, which throws. Undeclare that.
  const source = code.replace(/\b__require=/, '__unused_=');
  const words = [...new Set(source.match(WORD))].filter((word) => !NOT_VARIABLES.includes(word));
  const define = Object.fromEntries(words.map((word) => [word, MARK + word.replace(/^__require$/, 'require')]));
  const marked = await transform(source, { define, sourcemap: true, sourcesContent: false, logLevel: 'silent' });
  const [toBundle, toSource] = [new TraceMap(marked.map), new TraceMap(sourceMap)];
  return marked.code.split('\n').flatMap((text, index) =>
    [...text.matchAll(MARKED)].flatMap(({ 1: guard = '', 2: name = '', index: column }) => {
      const inBundle = originalPositionFor(toBundle, { line: index + 1, column: column + guard.length });
      const place = inBundle.source === null ? inBundle : originalPositionFor(toSource, inBundle);
      return place.source === null ? [] : [{ name, file: place.source, line: place.line, isTypeof: guard !== '' }];
    }),
  );
}

/** Asks the real engine. The names come back as the actions of an agent. */
async function missingAfter(script: string, names: readonly string[], engine: Engine): Promise<readonly string[]> {
  const entries = `${JSON.stringify(names)}.filter((name) => !(name in this)).map((name) => [name])`;
  const code = `${script};${REGISTER}({ actions: Object.fromEntries(${entries}) })`;
  return (await engine.load({ code, memory: PI.heap, guests: GUESTS }, Date.now)).outline.action;
}
