import type { Input } from '../../gateway/client/calls.ts';
import { refuse } from '../../runtime/base/errors.ts';
import { type ApiClient, writeTo } from '../api/client.ts';
import { remark } from '../terminal/output.ts';
import { type Filtered, filterOf, orderOf } from './list.ts';

type Format = Input<'download', 'reports/export'>['format'];

export async function exportReports(api: ApiClient, format: Format, options: Filtered): Promise<void> {
  const filter = filterOf(options);
  if (format === 'cot' && process.stdout.isTTY) refuse('a data package is a zip file. Add: > reports.zip');
  await api.download('reports/export', writeTo(process.stdout), { ...filter, format, order: orderOf(options) });
  if (format !== 'cot' || filter.located === true) return;
  const { total } = await api.get('reports/counts', { ...filter, located: false });
  if (total > 0) remark(`Reports with no position: ${total}. They have no marker, and are in the package as a table.`);
}
