import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

const checkLayout = (...args) =>
  spawnSync(process.execPath, ['scripts/engine-layout.js', ...args], { encoding: 'utf8' });

test('every value in layout.ts is derived from the pinned build', () => {
  expect(checkLayout()).toMatchObject({ status: 0, stdout: expect.stringMatching(/^(\d+) of \1 values agree/) });
});

test('a wrong value is named, and so is one that nothing derives', () => {
  const folder = mkdtempSync(join(tmpdir(), 'midge-layout-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const changed = readFileSync('runtime/engine/layout.ts', 'utf8')
    .replace('../base/units.ts', resolve('runtime/base/units.ts'))
    .replace('rejectionTracker: 160', 'rejectionTracker: 164, novelty: 4')
    .replace('top: 88_284', 'top: 88_288');
  writeFileSync(join(folder, 'layout.ts'), changed);
  const { status, stdout } = checkLayout('--layout', join(folder, 'layout.ts'));
  expect(status).toBe(1);
  expect(stdout.trimEnd().split('\n').slice(0, -1)).toEqual([
    'Malloc.top: is 88288 in layout.ts, and 88284 in this build',
    'Runtime.rejectionTracker: is 164 in layout.ts, and 160 in this build',
    'Runtime.novelty: is 4 in layout.ts, and was not found in this build',
  ]);
});
