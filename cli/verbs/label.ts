import { formatLabels } from '../../runtime/node/api/caller.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { withApiOptions } from '../options/api.ts';
import { commaList, TARGETS } from '../options/common.ts';
import { printJson, printTable } from '../terminal/output.ts';
import { type Verb, verb } from './verb.ts';

export const label: Verb = (program) =>
  withApiOptions(
    verb(
      program,
      'label',
      'change the labels of devices, and with them what they run',
      'midge label pi-1 site=north role=pump',
      'midge label site=north --remove role',
    )
      .argument('<devices>', TARGETS)
      .argument('[key=value...]')
      .option('--remove <keys>', 'take these labels off', commaList),
  ).action(async (to: string, set: string[], options: ApiOptions & { remove?: string[] }) => {
    const fields = { to, set, unset: options.remove };
    const devices = await new ApiClient(options).call('POST', 'labels', fields);
    if (options.json) printJson(devices);
    else
      printTable(
        ['DEVICE', 'LABELS'],
        devices.map(({ name, labels }) => [name, formatLabels(labels) || '-']),
      );
  });
