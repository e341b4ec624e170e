import { MiB } from '../../runtime/base/units.ts';
import { readText } from '../../runtime/platform/node/files.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { printOne } from '../terminal/output.ts';

const LARGEST_FILE = 16 * MiB;

export async function importReports(path: string, options: ApiOptions): Promise<void> {
  const file = readText(path, LARGEST_FILE);
  const outcome = await new ApiClient(options).call('POST', 'reports/import', { file });
  printOne(outcome, options, ({ added, known }) => `Reports added: ${added}. Here already: ${known}.`);
}
