// Derives the values in runtime/engine/layout.ts from a build of QuickJS, and lists those that differ.
//   npm run engine:layout -- [FOLDER] [--layout FILE] [--all]
// FOLDER is an unpacked @jitl/quickjs-wasmfile-release-sync. The default is the installed one.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { deriveAllocator, deriveStatics } from './layout/memory.js';
import { deriveRuntime } from './layout/runtime.js';
import { deriveGlue, Specimen } from './layout/specimen.js';
import { deriveObjects, deriveValues } from './layout/values.js';

/** Midge chooses these itself. */
const OWN = /^(Notes|Attempt|Scratch)\.|^(STATICS_END|SCRATCH_START|MEMORY_BYTES)$/;

async function importSource(file) {
  const [script] = (await build({ entryPoints: [file], bundle: true, format: 'esm', write: false })).outputFiles;
  return import(`data:text/javascript,${encodeURIComponent(script.text)}`);
}

const flatten = (groups) =>
  Object.entries(groups).flatMap(([group, value]) =>
    typeof value === 'object'
      ? Object.entries(value).map(([key, part]) => [`${group}.${key}`, part])
      : [[group, value]],
  );

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { layout: { type: 'string', default: 'runtime/engine/layout.ts' }, all: { type: 'boolean' } },
});
const folder =
  positionals[0] ?? dirname(createRequire(import.meta.url).resolve('@jitl/quickjs-wasmfile-release-sync/package.json'));
const layout = await importSource(options.layout);
const { instrument } = await importSource('runtime/engine/instrument.ts');
const wasm = new WebAssembly.Module(instrument(readFileSync(join(folder, 'dist/emscripten-module.wasm'))));

// Each step may use what earlier ones derived, and never what layout.ts says.
const found = Object.fromEntries(
  Object.keys(layout).map((key) => [key, typeof layout[key] === 'object' ? {} : undefined]),
);
function derive(name, experiment) {
  const [group, key] = name.split('.');
  let value;
  try {
    value = experiment();
  } catch {
    // A trap means that this build is not laid out as the experiment assumes. It is reported below.
  }
  if (key) found[group][key] = Number.isNaN(value) ? undefined : value;
  else found[group] = Number.isNaN(value) ? undefined : value;
}
for (const step of [deriveGlue, deriveStatics, deriveAllocator, deriveValues, deriveObjects, deriveRuntime])
  step(await Specimen.start(folder, wasm), derive, found);

const derived = new Map(flatten(found));
const wanted = flatten(layout).filter(([name]) => !OWN.test(name));
const faults = [];
for (const [name, value] of wanted) {
  const actual = derived.get(name);
  if (actual === undefined) faults.push(`${name}: is ${value} in layout.ts, and was not found in this build`);
  else if (actual !== value) faults.push(`${name}: is ${value} in layout.ts, and ${actual} in this build`);
  else if (options.all) console.log(`${name}: ${value}`);
}
const agreeing = wanted.length - faults.length;

const { c } = await Specimen.start(folder, wasm);
for (const [, name, list] of readFileSync('runtime/engine/quickjs.ts', 'utf8').matchAll(/^ {2}(_\w+)\((.*)\)/gm)) {
  const count = list ? list.split(',').length : 0;
  if (c[name]?.length !== count)
    faults.push(
      `${name}: takes ${count} arguments in quickjs.ts, and ${c[name]?.length ?? 'is missing'} in this build`,
    );
}

const { version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
console.log([...faults, `${agreeing} of ${wanted.length} values agree with release-sync ${version}.`].join('\n'));
process.exitCode = faults.length > 0 ? 1 : 0;
