import { refuse } from '../../runtime/base/errors.ts';
import type { ApiClient, ApiOptions } from '../api/client.ts';
import { printPaused, printReview } from '../fleet/restore-review.ts';
import { gatewayDataOption, storeOption } from '../options/common.ts';
import { print, printJson, shellWord } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

interface Options extends ApiOptions {
  readonly store?: string;
  readonly confirm?: true;
}

export const restore: Verb = (program) =>
  program
    .verb(
      'restore [file]',
      'make a gateway from a backup; with no file, show what a restored gateway waits to have confirmed',
      'midge restore monday.backup --data /var/lib/midge',
      'midge restore monday.backup --store postgres://midge@db.example/fleet',
      'midge restore --confirm',
    )
    .addOption(gatewayDataOption("the folder to make, or the restored gateway's"))
    .addOption(storeOption())
    .option('--confirm', 'let its devices and tokens in; with a file, say that nothing has changed since the backup')
    .remoteOptions()
    .option('--json', 'print JSON')
    .apiAction((api, file: string | undefined, options: Options) =>
      file === undefined ? review(api, options) : unpack(file, options),
    );

async function unpack(file: string, { data, store, confirm, json }: Options): Promise<void> {
  if (json) refuse('--json is for `midge restore` with no file.');
  const { readBackup } = await import('../../gateway/features/backup/backup.ts');
  const { asRestored, restoreToDatabase, restoreToFolder } = await import('../../gateway/features/backup/restore.ts');
  const contents = asRestored(await readBackup(file), confirm ?? false);
  await (store === undefined ? restoreToFolder(contents, data) : restoreToDatabase(contents, store));
  const folder = store === undefined ? ` --data ${shellWord(data)}` : '';
  print(`Restored. Start it with: midge gateway${folder || ' --store URL'}`);
  if (confirm) return;
  print(
    `It makes a new owner's token, and lets nobody else in until you have checked them with: midge restore${folder}`,
  );
}

async function review(api: ApiClient, options: Options): Promise<void> {
  const answer = await (options.confirm ? api.call('POST', 'restore/confirm') : api.get('restore'));
  if (options.json) printJson(answer);
  else if (!options.confirm) printReview(answer);
  else {
    print('Confirmed. Devices connect within a minute, and each is asked what it runs before it is sent anything new.');
    printPaused(answer);
  }
}
