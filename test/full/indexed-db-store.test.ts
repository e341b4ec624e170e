import { build } from 'esbuild';
import { afterAll, expect, test } from 'vitest';
import { launchBrowser } from '../support/browsers.ts';
import { bytes, storeSuite } from '../support/store-suite.ts';

const entryPoints = ['runtime/platform/browser/indexed-db-store.ts'];
const { outputFiles } = await build({ entryPoints, bundle: true, write: false, globalName: 'midge' });
const browser = await launchBrowser();
const page = await browser.newPage();
await page.route('**', (route) => route.fulfill({ contentType: 'text/html', body: '' }));
await page.goto('http://localhost/');
await page.addScriptTag({ content: outputFiles[0].text });
afterAll(() => browser.close());

let opened = 0;

/** A store in the page, called from here. */
async function open(name = `store-${++opened}`) {
  const store = await page.evaluateHandle((name) => new midge.IndexedDbStore(name), name);
  const inPage = (store, [method, args]) =>
    store[method](...args).then(
      (result) => ({ result }),
      ({ code, message }) => ({ error: { code, message } }),
    );
  const call = async (method, args) => {
    const { result, error } = await store.evaluate(inPage, [method, args]);
    return error ? Promise.reject(error) : result;
  };
  const methods = ['claim', 'get', 'range', 'commit', 'erase', 'close'];
  return Object.fromEntries(methods.map((method) => [method, (...args) => call(method, args)]));
}

storeSuite(open);

test('another tab reads the same rows, and its claim shuts the first out, even after an erasure', async () => {
  const [first, second] = [await open('shared'), await open('shared')];
  const epoch = await first.claim('a');
  await first.commit('a', epoch, [['key', bytes(1)]]);
  expect(await second.get('a', 'key')).toEqual(bytes(1));
  await second.erase();
  await second.claim('a');
  await expect(first.commit('a', epoch, [['key', bytes(2)]])).rejects.toMatchObject({ code: 'conflict' });
  expect(await second.get('a', 'key')).toBeUndefined();
});

test('a commit that fails part of the way writes nothing', async () => {
  const store = await open();
  const writes = [
    ['key', bytes(1)],
    [null, bytes(2)],
  ];
  await expect(store.commit('a', await store.claim('a'), writes)).rejects.toBeDefined();
  expect(await store.get('a', 'key')).toBeUndefined();
});
