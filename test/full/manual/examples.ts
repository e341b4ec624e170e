import { readdirSync, readFileSync } from 'node:fs';

export const PAGES = ['README.md', ...readdirSync('docs').map((file) => `docs/${file}`)].filter((file) =>
  file.endsWith('.md'),
);

/** Fences that hold a diagram, a grammar or a picture of output. */
const NOTATIONS = ['', 'text', 'cddl'];

const HEADING_OR_FENCE = /^#+ (?<title>.*)$|^(?<indent> *)```(?<language>\w*)(?<marks>.*)\n(?<body>[\s\S]*?)^ *```$/gm;

/**
 * A page's fenced examples, in order. After the language, `file=NAME` says that the reader saves one under that name,
 * and `not-run="REASON"` that it cannot run here.
 */
export function examplesOf(page) {
  const markdown = readFileSync(page, 'utf8');
  const examples = [];
  let heading = '';
  for (const { groups, index } of markdown.matchAll(HEADING_OR_FENCE)) {
    const { title, indent, language, marks, body } = groups;
    heading = title ?? heading;
    if (title || NOTATIONS.includes(language)) continue;
    const place = `${page}:${markdown.slice(0, index).split('\n').length}`;
    const [isKnown, file, notRun] = /^(?: file=(\S+)| not-run="([^"]+)")?$/.exec(marks) ?? [null];
    if (isKnown === null) throw new Error(`${place}: expected file=NAME or not-run="REASON", but got${marks}`);
    examples.push({
      page,
      place,
      heading,
      language,
      file,
      notRun,
      text: body.replaceAll(new RegExp(`^${indent}`, 'gm'), ''),
    });
  }
  return examples;
}

/** Quoted text, an escaped character, a pipe at the end of a line, or any other character before a comment. */
const COMMAND = /((?:'[^']*'|"[^"]*"|\\[\s\S]|\|\n|[^\n#'"\\])+)(?:#(.*))?/g;

/** The commands of a shell script, each with what its `# => TEXT` says that it prints. */
export const commandsOf = (script) =>
  [...script.matchAll(COMMAND)]
    .map(([, command, comment = '']) => ({ command: command.trim(), prints: /^ => (.*)/.exec(comment)?.[1] }))
    .filter(({ command }) => command);
