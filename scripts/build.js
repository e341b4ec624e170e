// Builds dist/: the command, the SDK, the testing kit and their types.
import { chmodSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { builtEngine } from './build-engine.js';
import { buildKit } from './build-kit.js';
import { buildPhone } from './build-phone.js';
import { ALIASES, buildWebApp } from './build-web.js';
import { minifyLibraries } from './minify-libraries.js';
import { bundle, writeNotices } from './notices.js';

const SDK = { sdk: 'runtime/authoring/index.ts' };
const NODE_APIS = { testing: 'cli/testing/index.ts', device: 'device/index.ts', gateway: 'gateway/index.ts' };

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const withTypes = !process.argv.includes('--no-types');

if (withTypes) rmSync('dist', { recursive: true, force: true });

const common = { bundle: true, format: 'esm', target: 'node20.19', outdir: 'dist', logLevel: 'warning' };
const forNode = { ...common, platform: 'node', minifyWhitespace: true };
const REQUIRE =
  "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);";

// On its own, since agents' bundles take it in.
await bundle({ ...common, entryPoints: SDK });

// Bundled, a device starts sooner and in far less memory. Split, it loads only the transports that it uses.
await bundle({
  ...forNode,
  entryPoints: { midge: 'cli/main.ts', ...NODE_APIS },
  plugins: [builtEngine, minifyLibraries],
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  alias: {
    ...ALIASES,
    lmdb: '#lmdb',
    // The MQTT client brings a copy of Node's streams and a SOCKS client, which would slow a device's start.
    'readable-stream': 'node:stream',
    socks: './scripts/unused.js',
  },
  // Only packages with native code are installed. The WebSocket library's two are optional, and are not.
  external: [...Object.keys(manifest.dependencies), '#lmdb', 'bufferutil', 'utf-8-validate'],
  banner: { js: `#!/usr/bin/env node\n${REQUIRE}` },
});
chmodSync('dist/midge.js', 0o755);

// LMDB finds its binary, one of the optional dependencies, by the name in the package.json beside its code.
await bundle({ ...forNode, entryPoints: { 'lmdb/index': 'lmdb' }, banner: { js: REQUIRE } });
writeFileSync('dist/lmdb/package.json', JSON.stringify({ name: 'lmdb', type: 'module' }));

buildKit('dist/kit');

await buildPhone();

// Split, so that the world's outline and vector tiles do not hold up the first reports.
const consoleFiles = { index: 'index.html', icon: 'icon.svg', main: 'main.tsx', style: 'styles/style.css' };
await buildWebApp(
  'console',
  Object.entries(consoleFiles).map(([out, file]) => ({ out, in: `gateway/console/${file}` })),
  { splitting: true },
);

// Reading the routes' types takes seconds, which a test run need not spend on sources that have not changed.
const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const sources = ['gateway', 'runtime'].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`),
);
if (Math.max(...sources.map(changedAt)) >= changedAt('dist/routes.json')) {
  const { describeRoutes } = await import('./describe-routes.js');
  writeFileSync('dist/routes.json', JSON.stringify(describeRoutes()));
}

writeNotices('dist/THIRD-PARTY-NOTICES.txt');

if (withTypes) await (await import('./build-types.js')).buildTypes({ ...SDK, ...NODE_APIS });
