import { gatewayDataOption } from '../api-options.ts';
import { storeOption } from '../options.ts';
import { print, shellWord } from '../terminal.ts';
import { type Verb, verb } from '../verb.ts';

export const restore: Verb = (program) =>
  verb(
    program,
    'restore <file>',
    'make a gateway from a backup, in an empty folder or database',
    'midge restore monday.backup --data /var/lib/midge',
    'midge restore monday.backup --store postgres://midge@db.example/fleet',
  )
    .addOption(gatewayDataOption('the folder to make'))
    .addOption(storeOption())
    .action(async (file: string, { data, store }: { data: string; store?: string }) => {
      const [{ readBackup }, { restoreToDatabase, restoreToFolder }] = await Promise.all([
        import('../../gateway/keeping/backup.ts'),
        import('../../gateway/keeping/restore.ts'),
      ]);
      const contents = await readBackup(file);
      await (store === undefined ? restoreToFolder(contents, data) : restoreToDatabase(contents, store));
      print(
        `Restored. Start it with: midge gateway ${store === undefined ? `--data ${shellWord(data)}` : '--store URL'}`,
      );
    });
