import type { Input } from '../../gateway/client/calls.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { ApiClient, writeTo } from '../api/client.ts';
import { remark } from '../terminal/output.ts';
import { type Filtered, filterOf, orderOf } from './list.ts';

export async function exportReports(
  format: Input<'download', 'reports/export'>['format'],
  options: Filtered,
): Promise<void> {
  const api = new ApiClient(options);
  const filter = filterOf(options);
  if (format === 'cot' && process.stdout.isTTY)
    throw new MidgeError('bad-input', 'a data package is a zip file. Add: > reports.zip');
  await api.download('reports/export', writeTo(process.stdout), { ...filter, format, order: orderOf(options) });
  if (format !== 'cot' || filter.located === true) return;
  const { total } = await api.get('reports/counts', { ...filter, located: false });
  if (total > 0) remark(`Reports with no position: ${total}. They have no marker, and are in the package as a table.`);
}
