/* Keeps one whole release of the app, so that it opens with no network. A new release is a new text of this file. */

export {};

/** From the build: each file with its hash, and a hash of them all. */
declare const FILES: Readonly<Record<string, string>>;
declare const BUILD: string;

/** TypeScript's own types for a service worker cannot be loaded beside those for a page. */
interface WorkerEvent {
  readonly request: Request;
  waitUntil(work: Promise<unknown>): void;
  respondWith(response: Promise<Response>): void;
}
declare const self: {
  readonly clients: { claim(): Promise<void> };
  skipWaiting(): Promise<void>;
  addEventListener(type: string, listener: (event: WorkerEvent) => void): void;
};

const PREFIX = 'midge-phone-';
const CACHE = PREFIX + BUILD;

/** If any file is missing or of another release, this fails, and the release before stays. */
async function install(): Promise<void> {
  const requests = Object.entries(FILES).map(([file, integrity]) => new Request(file, { integrity, cache: 'reload' }));
  await (await caches.open(CACHE)).addAll(requests);
  await self.skipWaiting();
}

async function activate(): Promise<void> {
  const outdated = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(outdated.map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function answer(request: Request): Promise<Response> {
  const file = request.mode === 'navigate' ? 'index.html' : request;
  return (await caches.match(file, { cacheName: CACHE })) ?? fetch(request);
}

self.addEventListener('install', (event) => event.waitUntil(install()));
self.addEventListener('activate', (event) => event.waitUntil(activate()));
self.addEventListener('fetch', (event) => event.respondWith(answer(event.request)));
