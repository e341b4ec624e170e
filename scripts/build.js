// Builds dist/: the command, the SDK, the testing kit and their types.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { buildEngine, builtEngine } from './build-engine.js';
import { buildKit } from './build-kit.js';
import { buildPhone } from './build-phone.js';
import { ALIASES, buildWebApp } from './build-web.js';
import { bundle, writeNotices } from './notices.js';

const withTypes = !process.argv.includes('--no-types');

if (withTypes) rmSync('dist', { recursive: true, force: true });

const common = { bundle: true, format: 'esm', target: 'node20.19', outdir: 'dist', logLevel: 'warning' };

// On its own, since agents' bundles take it in.
await bundle({ ...common, entryPoints: { sdk: 'runtime/sdk/index.ts' } });

// Bundled, a device starts sooner and in far less memory. Split, it loads only the transports that it uses.
await bundle({
  ...common,
  entryPoints: {
    midge: 'cli/main.ts',
    testing: 'cli/testing/index.ts',
    device: 'device/index.ts',
    gateway: 'gateway/index.ts',
  },
  platform: 'node',
  plugins: [builtEngine],
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  minifyWhitespace: true,
  // The MQTT client brings a copy of Node's streams and a SOCKS client, which would slow a device's start.
  alias: { ...ALIASES, 'readable-stream': 'node:stream', socks: './scripts/unused.js' },
  external: [
    '@fastify/static',
    'aedes',
    'esbuild',
    'fastify',
    'imapflow',
    'lmdb',
    'nodemailer',
    'pg',
    'postal-mime',
    'prom-client',
    'serialport',
    'bufferutil',
    'utf-8-validate',
  ],
  banner: {
    js: "#!/usr/bin/env node\nimport { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
  },
});
chmodSync('dist/midge.js', 0o755);

await buildEngine();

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

if (withTypes) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  const declarationsOnly = ['--declaration', '--emitDeclarationOnly', '--noCheck', '--outDir', 'dist/types'];
  execFileSync(process.execPath, [tsc, ...declarationsOnly], { stdio: 'inherit' });
}
