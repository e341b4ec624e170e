import { Command, Option } from 'commander';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { gatewayDataOption } from '../options/common.ts';
import { printOne } from '../terminal/output.ts';

/** Adds one verb to the program. Its action imports what it needs, so that the other verbs start fast. */
export type Verb = (program: MidgeCommand) => void;

/** Commander's command, with what the verbs share. Help lists options in the order in which they are added. */
export class MidgeCommand extends Command {
  override createCommand(name?: string): MidgeCommand {
    return new MidgeCommand(name);
  }

  verb(usage: string, summary: string, ...examples: string[]): MidgeCommand {
    return this.command(usage).description(summary).addHelpText('after', examplesText(examples));
  }

  /** A subcommand that runs when none is named. */
  defaultVerb(usage: string, summary: string, ...examples: string[]): MidgeCommand {
    const command = this.command(usage, { isDefault: true });
    return command.description(`${summary} (the default)`).addHelpText('after', examplesText(examples));
  }

  remoteOptions(): this {
    this.addOption(new Option('--gateway <url>', 'the address of a gateway elsewhere').env('MIDGE_GATEWAY'));
    return this.addOption(new Option('--token <token>', "that gateway's API token").env('MIDGE_TOKEN'));
  }

  /** Adds the options of every verb that calls a running node. */
  apiOptions(whose = 'gateway'): this {
    this.addOption(gatewayDataOption(`the data folder of a ${whose} on this computer`));
    return this.remoteOptions().option('--json', 'print JSON');
  }

  /** An action that is given a client before its arguments. Adds `apiOptions` if the verb has no `--data` yet. */
  apiAction<Args extends unknown[]>(action: (api: ApiClient, ...args: Args) => Promise<void>): this {
    if (!this.options.some(({ long }) => long === '--data')) this.apiOptions();
    return this.action((...args) => action(new ApiClient(this.opts<ApiOptions>()), ...(args as Args)));
  }

  /** An `apiAction` with one result, which is printed as JSON or as described. */
  apiResult<Args extends unknown[], Result>(
    ask: (api: ApiClient, ...args: Args) => Promise<Result>,
    describe: (result: Result, firstArgument: Args[0]) => string,
  ): this {
    return this.apiAction(async (api, ...args: Args) =>
      printOne(await ask(api, ...args), this.opts(), (result) => describe(result, args[0])),
    );
  }
}

const examplesText = (examples: readonly string[]): string =>
  `\n${examples.length > 1 ? 'Examples' : 'Example'}:\n  ${examples.join('\n  ')}`;
