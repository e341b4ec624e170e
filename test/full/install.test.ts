import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { launch, scratch } from '../support/command.ts';
import { program } from '../support/programs.ts';

/** Any use of a compiler fails. */
const env = { CC: 'false', CXX: 'false', MAKE: 'false' };

async function run(cwd, command, ...args) {
  const { code, stdout, stderr } = await launch(command, args, { cwd, env }).closed;
  expect(code, `${command} ${args.join(' ')}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** The project's files as they are now, in a repository of their own, so that other tests keep their `dist`. */
async function repository() {
  const [git, folder] = [program('git'), scratch()];
  const files = execFileSync(git, ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    encoding: 'utf8',
  });
  for (const file of files.split('\0').filter(Boolean)) cpSync(file, join(folder, file));
  for (const line of ['init -q', 'add .', '-c user.name=test -c user.email=test@example.org commit -qm all'])
    await run(folder, git, ...line.split(' '));
  return folder;
}

test.each([
  ['a git URL', async (folder) => `git+file://${folder}`],
  [
    'npm pack',
    async (folder) => {
      await run(folder, 'npm', 'ci', '--prefer-offline', '--no-audit');
      return join(folder, (await run(folder, 'npm', 'pack', '--silent')).trim().split('\n').at(-1));
    },
  ],
])('from %s, Midge installs into an empty folder and works there', { timeout: 400_000 }, async (_, sourceOf) => {
  const folder = scratch();
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  await run(
    folder,
    'npm',
    'install',
    '--prefer-offline',
    '--no-audit',
    '--engine-strict',
    await sourceOf(await repository()),
  );
  expect(Number.parseInt(await run(folder, 'du', '-sb', 'node_modules'), 10)).toBeLessThan(40_000_000);
  const midge = (...args) => run(folder, join(folder, 'node_modules/.bin/midge'), ...args);

  expect(await midge('demo')).toContain('Every step held');
  await midge('new', 'counter');
  await midge('keygen', 'fleet.key');
  expect(await midge('build', 'counter', '--key', 'fleet.key')).toContain('Wrote counter.midge');
  await run(join(folder, 'counter'), 'npm', 'install', '--offline', '--no-audit');
  await run(join(folder, 'counter'), 'npm', 'test');

  const [, example] = /```js\n(.*?)```/s.exec(readFileSync('docs/embedding.md', 'utf8'));
  for (const file of ['embed.js', 'embed.ts']) writeFileSync(join(folder, file), example);
  expect(await run(folder, process.execPath, 'embed.js')).toBe('ops@pi-1 hello\n');
  const options = '--noEmit --strict --module nodenext --target es2023'.split(' ');
  writeFileSync(
    join(folder, 'wrong.ts'),
    `import { startGateway } from 'midge-agents/gateway';\n// @ts-expect-error\nstartGateway({ data: 1 });`,
  );
  await run(
    folder,
    process.execPath,
    resolve('node_modules/typescript/bin/tsc'),
    ...options,
    'embed.ts',
    'wrong.ts',
    'counter/agent.ts',
  );
});

test('the binaries that are installed for LMDB are those of the version that is bundled', () => {
  const [own, lmdb] = ['.', 'node_modules/lmdb'].map((folder) => JSON.parse(readFileSync(`${folder}/package.json`)));
  expect(own.optionalDependencies).toEqual(lmdb.optionalDependencies);
});
