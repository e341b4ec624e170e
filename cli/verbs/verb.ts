import type { Command } from 'commander';

/** Adds one verb to the program. Its action imports what it needs, so that the other verbs start fast. */
export type Verb = (program: Command) => void;

export function verb(parent: Command, name: string, summary: string, ...examples: string[]): Command {
  return described(parent.command(name), summary, examples);
}

/** A subcommand that runs when none is named. */
export function defaultVerb(parent: Command, name: string, summary: string, ...examples: string[]): Command {
  return described(parent.command(name, { isDefault: true }), `${summary} (the default)`, examples);
}

function described(command: Command, summary: string, examples: readonly string[]): Command {
  const heading = examples.length > 1 ? 'Examples' : 'Example';
  return command
    .description(summary)
    .addHelpText('after', `\n${heading}:\n${examples.map((example) => `  ${example}`).join('\n')}`);
}
