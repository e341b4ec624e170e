import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createProgram } from '../../cli/program.ts';
import { PAGES } from '../full/manual/examples.ts';

/* What the manual and the help only mention, or cannot run, must at least exist. */

const program = createProgram();
const everyVerb = (command) => [command, ...command.commands.flatMap(everyVerb)];

function helpOf(command) {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return help.slice(help.indexOf('\nExample'));
}

/** The verbs and options in a text's `midge` commands that there are not. */
function unknownIn(text) {
  return [...text.matchAll(/(?<=^|[\s`(])midge ([a-z][^`\n|&)#]*)/g)].flatMap(([line, rest]) => {
    const [first, second] = rest.split(/\s+/);
    const verb = program.commands.find((each) => each.name() === first);
    if (!verb) return [line];
    const named = verb.commands.find((each) => each.name() === second);
    const options = (named ? [named] : everyVerb(verb)).flatMap((each) => each.options.map(({ long }) => long));
    return (rest.match(/(?<= )--[a-z][\w-]*/g) ?? [])
      .filter((flag) => ![...options, '--help'].includes(flag))
      .map((flag) => `${flag} in ${line}`);
  });
}

test('a made-up verb or option is noticed', () => {
  expect(unknownIn('`midge lst` and `midge trust list --key a`')).toEqual([
    'midge lst',
    '--key in midge trust list --key a',
  ]);
});

test("the help's examples name verbs and options that exist", () => {
  expect(everyVerb(program).map(helpOf).flatMap(unknownIn)).toEqual([]);
});

test.each(PAGES)('%s names verbs, options, pages and headings that exist', (page) => {
  const text = readFileSync(page, 'utf8');
  expect(unknownIn(text)).toEqual([]);

  const anchorsIn = (file) =>
    [...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...text.matchAll(/\]\(([\w./-]*)(?:#([\w-]+))?\)/g)].filter(([, path, anchor]) => {
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(file) || (anchor && !anchorsIn(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the architecture page names files that exist, and quotes its feature as it is', () => {
  const page = readFileSync('docs/architecture.md', 'utf8');
  const paths = page.match(/(?<=`)(cli|device|gateway|runtime|scripts)\/[^`]*/g);
  expect(paths.filter((path) => !existsSync(path))).toEqual([]);
  const [quoted] = /^export const traceFeature.*?GatewayFeature;$/ms.exec(page);
  expect(readFileSync('gateway/features/trace/feature.ts', 'utf8')).toContain(quoted);
});
