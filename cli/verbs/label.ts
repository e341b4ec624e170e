import { formatLabels } from '../../runtime/node/api/caller.ts';
import type { ApiOptions } from '../api/client.ts';
import { commaList, TARGETS } from '../options/common.ts';
import { printJson, printTable } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

export const label: Verb = (program) =>
  program
    .verb(
      'label',
      'change the labels of devices, and with them what they run',
      'midge label pi-1 site=north role=pump',
      'midge label site=north --remove role',
    )
    .argument('<devices>', TARGETS)
    .argument('[key=value...]')
    .option('--remove <keys>', 'take these labels off', commaList)
    .apiAction(async (api, to: string, set: string[], options: ApiOptions & { remove?: string[] }) => {
      const devices = await api.call('POST', 'labels', { to, set, unset: options.remove });
      if (options.json) return printJson(devices);
      const rows = devices.map(({ name, labels }) => [name, formatLabels(labels) || '-']);
      printTable(['DEVICE', 'LABELS'], rows);
    });
