import {
  chownSync,
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { seededRandom } from '../runtime/base/seeded-random.ts';
import { decodeStored } from '../runtime/encoding/cbor.ts';
import { withLmdbFile } from '../runtime/platform/node/lmdb/file.ts';
import { openRows } from '../runtime/platform/node/lmdb/rows.ts';
import { readSpareRows } from '../runtime/platform/node/lmdb/spare-rows.ts';
import { LmdbStore } from '../runtime/platform/node/lmdb/store.ts';
import { isVital, LOSSES, mayBeLost } from '../runtime/store/damage.ts';
import { scratch } from './support/command.ts';

const PAGE = 4096;
const random = seededRandom(5);
const below = (limit) => Math.floor(random() * limit);
const rowsOf = async (store, partition = 'device') =>
  new Map((await store.range(partition, '', '', 1e6)).map(([key, value]) => [key, Buffer.from(value).toString('hex')]));

/** A device's folder after many commits, so that its free pages are full of old rows. */
async function wornFolder() {
  const folder = scratch();
  const store = new LmdbStore(folder);
  const epoch = await store.claim('device');
  await store.commit('device', epoch, [['identity', Buffer.from('who I am')]]);
  for (let commit = 0; commit < 150; commit++) {
    const write = () => [
      `${['mail', 'state', 'taken'][below(3)]}/${below(50)}`,
      below(3) ? Buffer.alloc([5, 30, 300, 300, 5000][below(5)], commit) : undefined,
    ];
    await store.commit('device', epoch, Array.from({ length: 1 + below(12) }, write));
  }
  const rows = await rowsOf(store);
  await store.close();
  return {
    rows,
    files: Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))])),
  };
}

let worn = null;
const ready = async () => {
  worn ??= await wornFolder();
  return worn;
};

/** Opens a copy of the worn folder after `harm` has been done to its file, and checks that no loss is unnamed. */
async function openHarmed(harm, folder = scratch()) {
  const { rows, files } = await ready();
  const file = Buffer.from(files['midge.mdb']);
  writeFileSync(join(folder, 'midge.mdb'), harm(file) ?? file);
  writeFileSync(join(folder, 'midge.spare'), files['midge.spare']);
  const store = new LmdbStore(folder);
  const found = await rowsOf(store);
  const losses = found.has(LOSSES.key) ? decodeStored(await store.get('device', LOSSES.key)) : undefined;
  found.delete(LOSSES.key);
  await store.commit('device', await store.claim('device'), [['more', Buffer.alloc(9000)]]);
  await store.close();
  const lost = [...rows.keys()].filter((key) => !found.has(key));
  if (!losses?.includes('perhaps its very last change')) {
    expect([...found].filter(([key, value]) => rows.get(key) !== value)).toEqual([]);
    expect(lost.filter((key) => !mayBeLost(key, losses ?? []))).toEqual([]);
  }
  return { lost, losses, folder };
}

const flip = (bit) => (file) => {
  file[bit >> 3] ^= 1 << (bit & 7);
};

test('a sound store is left as it is', async () => {
  const { losses, folder } = await openHarmed(() => undefined);
  expect([losses, existsSync(join(folder, 'midge.mdb.damaged'))]).toEqual([undefined, false]);
});

test.each([
  ['a meta page', () => below(2) * PAGE + below(160)],
  ["a page's header and pointers", (pages) => (2 + below(pages - 2)) * PAGE + below(48)],
  ["a page's rows", (pages) => (3 + below(pages - 2)) * PAGE - 1 - below(400)],
])('a flipped bit in %s costs one row at most, which is named and is not a vital one', async (_, byteIn) => {
  const pages = (await ready()).files['midge.mdb'].length / PAGE;
  const folder = scratch();
  let noticed = 0;
  for (let trial = 0; trial < 80; trial++) {
    const { lost, losses } = await openHarmed(flip(byteIn(pages) * 8 + below(8)), folder);
    expect(lost.length).toBeLessThanOrEqual(1);
    expect(lost.filter(isVital)).toEqual([]);
    if (losses) noticed++;
  }
  expect(noticed).toBeGreaterThan(10);
});

test('a wrong entry in the list of free pages brings back no old row, even among rows of one size', async () => {
  const folder = scratch();
  const path = join(folder, 'midge.mdb');
  const store = new LmdbStore(folder);
  const epoch = await store.claim('a');
  const rowsAt = (numbers, fill) => numbers.map((number) => [`state/${1000 + number}`, Buffer.alloc(300, fill)]);
  await store.commit('a', epoch, rowsAt([...Array(300).keys()], 0));
  for (let commit = 1; commit < 40; commit++)
    await store.commit('a', epoch, rowsAt([300, 300, 300].map(below), commit));
  const rows = await rowsOf(store, 'a');
  await store.close();
  const file = readFileSync(path);
  const { root } = withLmdbFile(path, ({ pages }) =>
    pages.meta(Number(pages.meta(1).commit > pages.meta(0).commit)),
  ).free;
  for (let word = (root + 1) * PAGE - 128; word < (root + 1) * PAGE; word += 8) {
    for (let bit = 0; bit < 6; bit++) {
      writeFileSync(path, file.with(word, file[word] ^ (1 << bit)));
      const opened = new LmdbStore(folder);
      const found = await rowsOf(opened, 'a');
      await opened.close();
      expect([...rows].filter(([key, value]) => found.get(key) !== value).map(([key]) => key)).toEqual([]);
    }
  }
});

test('a wiped page costs only its own rows, even if it is the root', async () => {
  const { files, rows } = await ready();
  const folder = scratch();
  let most = 0;
  for (let start = 0; start < files['midge.mdb'].length; start += PAGE) {
    const { lost } = await openHarmed((file) => void file.fill(0, start, start + PAGE), folder);
    most = Math.max(most, lost.length);
  }
  expect(most).toBeGreaterThan(1);
  expect(most).toBeLessThan(rows.size / 3);
});

test.each([
  ['is noise', (file) => file.map(() => below(256))],
  ['is cut short', (file) => file.subarray(0, PAGE)],
  ['is empty', () => Buffer.alloc(0)],
])('a device whose file %s keeps its identity, and knows that all else is lost', async (_, harm) => {
  const { lost, losses } = await openHarmed(harm);
  expect(lost).toEqual([...worn.rows.keys()].filter((key) => key !== 'identity'));
  expect(losses).toContainEqual(['', '\x7f']);
});

test('a row that goes bad while the store is open is never returned', async () => {
  const folder = scratch();
  const store = new LmdbStore(folder);
  const heard = [];
  store.damaged.on((key) => heard.push(key));
  await store.commit('a', await store.claim('a'), [
    ['mail/pump/1', Buffer.from('limit: 21')],
    ['taken/gateway', Buffer.from('up to 21')],
  ]);
  const file = readFileSync(join(folder, 'midge.mdb'));
  file.write('limit: 23', file.indexOf('limit: 21'));
  file.write('up to 23', file.indexOf('up to 21', file.indexOf('\0a/taken/gateway')));
  writeFileSync(join(folder, 'midge.mdb'), file, { flag: 'r+' });
  await expect(store.get('a', 'mail/pump/1')).rejects.toThrow('a message that waited for pump');
  await expect(store.range('a', 'mail/', '', 9)).rejects.toMatchObject({ code: 'storage' });
  expect(String(await store.get('a', 'taken/gateway'))).toBe('up to 21');
  expect(heard).toEqual(['mail/pump/1', 'mail/pump/1', 'taken/gateway']);
  await store.close();
});

test.each(['device', 'gateway'])(
  "a %s's file of format 1 gains checksums, with every row as it was",
  async (partition) => {
    const path = join(scratch(), 'midge.mdb');
    writeFileSync(path, gunzipSync(readFileSync(`test/fixtures/0.1.0/${partition}.mdb.gz`)));
    const old = openRows(path);
    const before = [...old.getRange()].map(({ key, value }) => [
      `${key}`.replace(`${partition}:`, ''),
      value.toString('hex'),
    ]);
    await old.close();
    for (const _ of ['first', 'second']) {
      const store = new LmdbStore(join(path, '..'));
      expect([...(await rowsOf(store, partition))]).toEqual(before);
      await store.close();
    }
    const now = openRows(path);
    expect([...now.getBinary(Buffer.from(`${partition}:format`))], '0.1.0 must refuse it').toEqual([2]);
    await now.close();
  },
);

test('a commit succeeds though the spare cannot be written, and the next one writes it', async () => {
  const folder = scratch();
  const store = new LmdbStore(folder);
  const epoch = await store.claim('device');
  const obstacle = join(folder, 'midge.spare');
  mkdirSync(obstacle);
  await store.commit('device', epoch, [['identity', Buffer.from('who I am')]]);
  rmSync(obstacle, { recursive: true });
  await store.commit('device', epoch, [['more', Buffer.alloc(1)]]);
  await store.close();
  expect(readSpareRows(folder).map(([key]) => key)).toEqual(['identity']);
});

test.runIf(process.getuid?.() === 0)("a repair under sudo leaves the files to the folder's owner", async () => {
  const folder = scratch();
  chownSync(folder, 1234, 1234);
  await openHarmed(() => Buffer.alloc(0), folder);
  expect(statSync(join(folder, 'midge.mdb')).uid).toBe(1234);
});

test('a repair that the power cut short is finished', async () => {
  const { folder } = await openHarmed(() => undefined);
  writeFileSync(join(folder, 'midge.mdb.whole'), worn.files['midge.mdb']);
  rmSync(join(folder, 'midge.mdb'));
  const store = new LmdbStore(folder);
  expect(await rowsOf(store)).toEqual(worn.rows);
  await store.close();
});

test.runIf(process.platform === 'linux')('a store goes on after the last write of a commit has failed', async () => {
  const folder = scratch();
  const store = new LmdbStore(folder);
  const epoch = await store.claim('a');
  await store.commit('a', epoch, [['old', Buffer.of(1)]]);
  // LMDB writes its meta pages through a descriptor of their own, and /dev/full takes that one's place.
  const isForMeta = (number) =>
    existsSync(`/proc/self/fd/${number}`) &&
    readlinkSync(`/proc/self/fd/${number}`) === join(folder, 'midge.mdb') &&
    Number.parseInt(/flags:\s*(\d+)/.exec(readFileSync(`/proc/self/fdinfo/${number}`))[1], 8) & constants.O_DSYNC;
  const descriptor = Number(readdirSync('/proc/self/fd').find(isForMeta));
  expect(descriptor).toBeGreaterThan(2);
  closeSync(descriptor);
  const others = [];
  while (others.at(-1) !== descriptor) others.push(openSync('/dev/full', 'w'));
  for (const other of others.slice(0, -1)) closeSync(other);

  await expect(store.commit('a', epoch, [['new', Buffer.of(2)]])).rejects.toThrow('No space left');
  await store.commit('a', epoch, [['new', Buffer.of(2)]]);
  expect(Object.fromEntries(await rowsOf(store, 'a'))).toMatchObject({ old: '01', new: '02' });
  await store.close();
});
