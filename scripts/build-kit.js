import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';

const ENTRIES = { '.': 'sdk', './testing': 'testing' };

/**
 * Writes the package that an agent's folder depends on, which only passes the SDK and the testing kit on. A link to
 * Midge itself would not do: npm runs a linked package's `prepare`, and an installed Midge has nothing to build from.
 */
export function buildKit(folder) {
  const { name, version, type, exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  const passOn = (file, target) => writeFileSync(`${folder}/${file}`, `export * from '../../${target.slice(2)}';\n`);
  mkdirSync(folder, { recursive: true });
  for (const [entry, file] of Object.entries(ENTRIES)) {
    passOn(`${file}.js`, exports[entry].default);
    passOn(`${file}.d.ts`, exports[entry].types.replace(/\.d\.ts$/, '.js'));
  }
  const own = Object.fromEntries(Object.entries(ENTRIES).map(([entry, file]) => [entry, `./${file}.js`]));
  writeFileSync(`${folder}/package.json`, JSON.stringify({ name, version, type, exports: own }));
}
