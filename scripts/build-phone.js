// Builds the phone app, and the page from which a phone gets the gateway's certificate authority.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { buildEngine } from './build-engine.js';
import { buildWebApp } from './build-web.js';

const SERVICE_WORKER = 'service-worker.js';
const hashOf = (contents, encoding) => createHash('sha256').update(contents).digest(encoding);

export async function buildPhone() {
  await buildWebApp('phone-setup', [
    'gateway/features/phones/setup/index.html',
    'gateway/features/phones/setup/style.css',
  ]);
  const entryPoints = {
    index: 'device/phone/public/index.html',
    app: 'device/phone/public/app.webmanifest',
    icon: 'device/phone/public/icon.png',
    page: 'device/phone/page/main.tsx',
    style: 'device/phone/page/style.css',
    worker: 'device/phone/node/worker.ts',
  };
  // The prelude is handed to QuickJS as text, so an agent would see shortened names.
  const options = { minify: false, minifyWhitespace: true, minifySyntax: true };
  const folder = await buildWebApp('phone', entryPoints, options);
  await buildEngine();
  await buildServiceWorker(folder);
}

/** It lists the hashes of the files beside it, so it changes whenever any of them does. */
export async function buildServiceWorker(folder) {
  const names = readdirSync(folder).filter((name) => name !== SERVICE_WORKER);
  const hashes = names.map((name) => [name, `sha256-${hashOf(readFileSync(join(folder, name)), 'base64')}`]);
  const FILES = JSON.stringify(Object.fromEntries(hashes));
  await build({
    entryPoints: ['device/phone/service-worker.ts'],
    outfile: join(folder, SERVICE_WORKER),
    format: 'iife',
    define: { FILES, BUILD: JSON.stringify(hashOf(FILES, 'hex').slice(0, 16)) },
  });
}
