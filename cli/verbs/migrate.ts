import { gatewayDataOption, storeOption } from '../options/common.ts';
import { print } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const migrate: Verb = (program) =>
  program
    .verb(
      'migrate',
      "move a stopped gateway's embedded store into PostgreSQL",
      'midge migrate --store postgres://midge@db.example/fleet',
    )
    .addOption(gatewayDataOption("the gateway's data folder"))
    .addOption(storeOption().makeOptionMandatory())
    .action(async ({ data, store }: { data: string; store: string }) => {
      const { moveToDatabase } = await import('../../gateway/features/backup/restore.ts');
      const old = await moveToDatabase(data, store);
      print(`Moved. Start each gateway with --store from now on. The old store is kept as ${old}.`);
    });
