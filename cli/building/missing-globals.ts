import { join } from 'node:path';
import { originalPositionFor, TraceMap } from '@jridgewell/trace-mapping';
import { type TransformResult, transform } from 'esbuild';
import { PI } from '../../runtime/base/profiles.ts';
import type { Engine } from '../../runtime/engine/engine.ts';
import { GUESTS } from '../../runtime/features/host-features.ts';
import { REGISTER } from '../../runtime/sdk/abi.ts';

const MOST_WARNINGS = 20;
const WORD = /(?<![\w$])[A-Za-z_$][\w$]{0,63}(?![\w$])/g;
const NOT_VARIABLES =
  `arguments break case catch class const continue debugger default delete do else enum export extends
  false finally for function if import in instanceof new null return super switch this throw true try typeof var void
  while with`.split(/\s+/);
const MARK = '__midgeGlobal_';
/** A global, with the `typeof` before it and the property after it. */
const MARKED = new RegExp(`(typeof )?${MARK}([\\w$]+)(?:\\.([\\w$]+))?`, 'g');

/** A line for each use of a global that agents lack. A file that tests for a name is trusted with it. */
export async function findMissingGlobals(
  folder: string,
  code: string,
  sourceMap: string,
  engine: Engine,
): Promise<string[]> {
  const marked = await markGlobals(code);
  const uses = marked.code.split('\n').flatMap((text, index) => usesIn(text, index + 1));
  const unknown = await missingAfter(
    '',
    uses.filter(({ isTest }) => !isTest),
    engine,
  );
  if (unknown.size === 0) return [];

  // Decoding the source maps is slow, and most builds do not get this far.
  const [toBundle, toSource] = [new TraceMap(marked.map), new TraceMap(sourceMap)];
  const placed = uses.flatMap((use) => {
    if (!unknown.has(use.name)) return [];
    const inBundle = originalPositionFor(toBundle, use);
    const { source, line } = inBundle.source === null ? inBundle : originalPositionFor(toSource, inBundle);
    return source === null ? [] : [{ ...use, file: join(folder, source), line }];
  });
  const tested = new Set(placed.filter(({ isTest }) => isTest).map(({ name, file }) => `${name} ${file}`));
  const untested = placed.filter(({ name, file }) => !tested.has(`${name} ${file}`));
  // The bundle may bring a polyfill.
  const missing = await missingAfter(code, untested, engine);
  const warnings = untested
    .filter(({ name }) => missing.has(name))
    .map(({ name, file, line }) => `${file}:${line}: agents have no global "${name}".`);
  const lines = [...new Set(warnings)];
  const more = lines.splice(MOST_WARNINGS).length;
  return more > 0 ? [...lines, `and ${more} more.`] : lines;
}

/** esbuild's `define` replaces a word only where it is a variable that nothing declares. */
function markGlobals(code: string): Promise<TransformResult> {
  // esbuild turns a `require` that it cannot resolve into a call of its own `__require`, which throws. Undeclare that.
  const source = code.replace(/\b__require=/, '__unused_=');
  const words = [...new Set(source.match(WORD))].filter((word) => !NOT_VARIABLES.includes(word));
  const define = Object.fromEntries(words.map((word) => [word, MARK + word.replace(/^__require$/, 'require')]));
  return transform(source, { define, sourcemap: true, sourcesContent: false, logLevel: 'silent' });
}

/** Reading `globalThis.NAME` cannot throw, so it counts as a test, like `typeof NAME`. */
const usesIn = (text: string, line: number) =>
  [...text.matchAll(MARKED)].map(({ 1: typeOf = '', 2: name = '', 3: property, index }) => {
    const isProperty = name === 'globalThis' && property !== undefined;
    return {
      name: isProperty ? property : name,
      isTest: isProperty || typeOf !== '',
      line,
      column: index + typeOf.length,
    };
  });

/** Asks the real engine. The names come back as the actions of an agent. */
async function missingAfter(script: string, uses: readonly { name: string }[], engine: Engine): Promise<Set<string>> {
  const names = [...new Set(uses.map(({ name }) => name))];
  if (names.length === 0) return new Set();
  const entries = `${JSON.stringify(names)}.filter((name) => !(name in this)).map((name) => [name])`;
  const code = `${script};${REGISTER}({ actions: Object.fromEntries(${entries}) })`;
  const loading = engine.load({ code, memory: PI.heap, guests: GUESTS }, Date.now);
  // If the agent itself does not load, the build says why. A search for warnings must never fail it.
  return new Set(
    await loading.then(
      ({ outline }) => outline.action,
      () => names,
    ),
  );
}
