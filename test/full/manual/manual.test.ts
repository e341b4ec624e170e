import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { launch, scratch } from '../../support/command.ts';
import { examplesOf, PAGES } from './examples.ts';
import { Machine } from './machine.ts';
import { asAgent, Reader } from './reader.ts';
import { SITUATIONS } from './situations.ts';

// Pages spend half their time waiting on links and probation.
vi.setConfig({ maxConcurrency: 3 });

const ALL = PAGES.flatMap(examplesOf);
const RUN = ALL.filter(({ notRun }) => !notRun);

const PAGES_TO_RUN = [...new Set(RUN.map(({ page }) => page))];

test.concurrent.for(PAGES_TO_RUN)('%s runs as written', { timeout: 180_000 }, async (page, { onTestFinished }) => {
  const examples = RUN.filter((example) => example.page === page);
  const reader = new Reader(new Machine(onTestFinished));
  for (const heading of new Set(examples.map(({ heading }) => heading))) {
    const { files = {}, given = [], check, after = '' } = SITUATIONS[page]?.[heading] ?? {};
    for (const [name, contents] of Object.entries(files)) reader.machine.save(name, contents);
    for (const [index, example] of examples.filter((each) => each.heading === heading).entries()) {
      await reader.runScript([given].flat()[index] ?? '', `before ${example.place}`);
      await reader.follow(example, check?.[example.language] ?? check);
    }
    await reader.runScript(after, `after "${heading}"`);
  }
  await reader.finish();
});

describe('not run', () => {
  for (const { place, notRun } of ALL.filter(({ notRun }) => notRun)) test.skip(`${place}: ${notRun}`);
});

test('each situation has its examples, and each file that a page shows is put to use', () => {
  const hasExamples = (page, heading) => RUN.some((example) => example.page === page && example.heading === heading);
  const headings = Object.entries(SITUATIONS).flatMap(([page, all]) => Object.keys(all).map((each) => [page, each]));
  expect(headings.filter(([page, heading]) => !hasExamples(page, heading))).toEqual([]);

  const isUsed = ({ page, file }) => {
    const texts = RUN.filter((other) => other.page === page && !other.file).map(({ text }) => text);
    return JSON.stringify([texts, Object.values(SITUATIONS[page] ?? {})]).includes(file.split('/')[0]);
  };
  expect(RUN.filter((example) => example.file && !isUsed(example))).toEqual([]);
});

test("the types of the manual's agents hold", async () => {
  const folder = scratch();
  for (const { place, text } of ALL.filter(({ language }) => language === 'ts'))
    writeFileSync(join(folder, `${place.replace(/\W/g, '-')}.ts`), asAgent(text));
  const paths = { 'midge-agents': [resolve('runtime/authoring/index.ts')] };
  const compilerOptions = { strict: true, noEmit: true, allowImportingTsExtensions: true, skipLibCheck: true, paths };
  const target = { target: 'ESNext', module: 'Preserve' };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions: { ...compilerOptions, ...target } }));
  const tsc = launch(process.execPath, ['node_modules/typescript/bin/tsc', '-p', folder]);
  expect(await tsc.closed).toMatchObject({ code: 0, stdout: '' });
});
