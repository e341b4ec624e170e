import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { launch, scratch } from './support/command.ts';

/** Checks a tree in which each file imports a type from each of the files that are listed for it. */
function check(files) {
  const cwd = scratch();
  cpSync('tsconfig.json', join(cwd, 'tsconfig.json'));
  for (const file of Object.entries(files).flat(2)) {
    const lines = (files[file] ?? []).map(
      (to, n) => `import type { T as T${n} } from './${relative(dirname(file), to)}';`,
    );
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), [...lines, 'export type T = 1;'].join('\n'));
  }
  return launch(process.execPath, [resolve('scripts/check-imports.js')], { cwd }).closed;
}

test('a feature may import the kernel', async () => {
  const { code, stdout } = await check({ 'runtime/features/space/space.ts': ['runtime/host/host.ts'] });
  expect([code, stdout]).toEqual([0, '1 imports point the right way.\n']);
});

test("a feature's type in the kernel is a fault, and so is a cycle between folders whose files have none", async () => {
  const { code, stdout } = await check({
    'runtime/host/host.ts': ['runtime/features/space/space.ts'],
    'gateway/features/a/one.ts': ['gateway/features/b/deep/two.ts'],
    'gateway/features/b/three.ts': ['gateway/features/a/four.ts'],
  });
  expect(code).toBe(1);
  expect(stdout.trimEnd().split('\n')).toEqual([
    'Against the rule that the kernel imports no feature or platform:',
    '  runtime/host/host.ts → runtime/features/space/space.ts',
    'A cycle between folders:',
    expect.stringMatching(/one.ts → .*two.ts|three.ts → .*four.ts/),
    expect.stringMatching(/one.ts → .*two.ts|three.ts → .*four.ts/),
  ]);
});
