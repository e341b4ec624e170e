import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { LmdbStore } from '../../runtime/platform/node/lmdb/store.ts';
import { systemClock } from '../../runtime/platform/node/system.ts';
import { Journal } from '../../runtime/store/journal.ts';
import { scratch, writeAgent } from '../support/command.ts';
import { workplace } from '../support/signed-agent.ts';

function system(debianPackage, line, cwd) {
  const [program, ...args] = line.split(' ');
  const { error, status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: 'utf8' });
  if (error) throw new Error(`${program} is missing. Install it with: apt-get install ${debianPackage}`);
  expect(status, stderr).toBe(0);
  return stdout;
}

test("openssl reads Midge's keys, and Midge signs with openssl's", async () => {
  const { cwd, path, run } = workplace();
  await run('keygen ours');
  expect(system('openssl', 'openssl pkey -in ours -pubout', cwd)).toBe(readFileSync(path('ours.pub'), 'utf8'));
  system('openssl', 'openssl genpkey -algorithm ed25519 -out theirs', cwd);
  system('openssl', 'openssl pkey -in theirs -pubout -out theirs.pub', cwd);
  await run(`build ${writeAgent('')} --key theirs`);
  expect(await run('verify probe.midge --trust theirs.pub')).toMatchObject({ code: 0 });
});

test('LMDB runs out of room: nothing old is dropped, and it recovers by itself', async () => {
  const limitFiles = (size) => system('util-linux', `prlimit --pid ${process.pid} --fsize=${size}:`);
  const store = new LmdbStore(scratch());
  const journal = await Journal.open(store, 'p', systemClock);
  journal.put('old', Uint8Array.of(1));
  await journal.committed();
  onTestFinished(() => limitFiles('unlimited'));
  limitFiles(100_000);
  journal.put('small', Uint8Array.of(2));
  journal.put('large', new Uint8Array(500_000));
  await expect.poll(() => journal.trouble?.code).toBe('storage');
  expect([await store.get('p', 'old'), await store.get('p', 'small')]).toEqual([Buffer.of(1), undefined]);
  limitFiles('unlimited');
  await journal.committed();
  expect([journal.trouble, (await store.get('p', 'large')).length]).toEqual([undefined, 500_000]);
  await store.close();
});
