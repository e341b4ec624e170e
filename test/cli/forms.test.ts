import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { testAgent } from '../../cli/testing/index.ts';
import { writeAgent } from '../support/command.ts';
import { workplace } from '../support/signed-agent.ts';

const formsWith = (field) => `forms: { well: { title: 'Well', fields: { depth: { label: 'Depth', ${field} } } } }`;
const FORMS = formsWith(`type: 'number'`);
const UI = { grants: ['ui'] };

test('midge build names the place of a mistake in a form', async () => {
  const folder = writeAgent(`${formsWith(`type: 'number', mni: 0`)}, submit() {}`, UI);
  const message = /forms\.well\.fields\.depth: "mni" does not belong here/;
  await workplace().expectRefusal(`build ${folder} --key key --out b.midge`, message);
});

test.each([
  [`${formsWith(`type: 'number', when: () => true`)}, submit() {}`, UI, 'forms.well.fields.depth.when'],
  [FORMS, UI, 'nothing to take them'],
  ['submit() {}', UI, 'no "forms"'],
  [`${FORMS}, submit() {}`, {}, 'Add "ui"'],
  [`${FORMS}, submit() {}`, { ...UI, accept: ['a@b'] }, 'Add "operators"'],
  [`${FORMS}, submit() {}, actions: { submit() {} }`, UI, 'Rename'],
])('forms that nobody could use do not build (%#)', async (definition, manifest, message) => {
  await expect(testAgent(writeAgent(definition, manifest))).rejects.toThrow(message);
});

test('a submission is typed by its form', async () => {
  const folder = writeAgent(
    `state: { count: 0 },
    forms: {
      well: { title: 'Well', fields: {
        water: { type: 'choice', label: 'Water', choices: ['clear', 'muddy'], required: true },
        depth: { type: 'number', label: 'Depth', required: true, when: { field: 'water', is: 'clear' } },
      } },
      camp: { title: 'Camp', fields: { needs: { type: 'choices', label: 'Needs', choices: { food: 'Food' } } } },
    },
    submit(ctx, { form, values }) {
      ctx.state.count++;
      if (form === 'camp') return values.needs satisfies 'food'[] | undefined;
      values.water satisfies 'clear' | 'muddy';
      // @ts-expect-error: it is asked only sometimes
      values.depth satisfies number;
      // @ts-expect-error: it belongs to the other form
      return values.needs;
    }`,
  );
  const compilerOptions = { noEmit: true, types: [], module: 'preserve', moduleResolution: 'bundler' };
  const project = {
    extends: resolve('tsconfig.json'),
    compilerOptions: { ...compilerOptions, rootDir: '/' },
    include: ['agent.ts'],
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(project));
  const tsc = promisify(execFile)(process.execPath, [resolve('node_modules/typescript/bin/tsc'), '-p', folder]);
  expect((await tsc.catch((failure) => failure)).stdout).toBe('');
});
