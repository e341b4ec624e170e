import type { Node } from '../../../runtime/node/node.ts';
import type { Loss } from '../../../runtime/store/damage.ts';
import { BLOCKS, type ReportIndex } from './index/report-index.ts';
import { DERIVED_TABLES, type ReportLog } from './report-log.ts';

/** Every row about reports has a key between these. */
const [FIRST_KEY, LAST_KEY] = ['report-', 'report.'];
const ROWS_A_COMMIT = 4096;
const MOST_NAMED = 100;

const touchesReports = (loss: Loss): boolean =>
  typeof loss === 'string' ? loss.startsWith(FIRST_KEY) : loss[0] < LAST_KEY && FIRST_KEY < loss[1];

/**
 * If damage to the store may have cost rows about reports, this deletes all that follow from the log, to have them made
 * again. A missing one would hide reports that the log still has.
 * @returns the last entry that the log is known to have had, whose number must not be used again
 */
export async function clearIfDamaged(node: Node, log: ReportLog, index: ReportIndex): Promise<number> {
  const { journal } = node.services;
  if (!journal.losses?.some(touchesReports)) return 0;
  let { change, number } = index.mark;
  const harmed: number[] = [];
  for await (const summary of log.summaries()) {
    change = Math.max(change, summary.change);
    number = Math.max(number, summary.number);
    if (!(await log.report(summary))) harmed.push(summary.number);
  }
  if (harmed.length > 0) {
    const named = harmed.slice(0, MOST_NAMED).join(', ') + (harmed.length > MOST_NAMED ? ' and more' : '');
    node.notice(`damage to the store has cost these reports their latest version: ${named}.`, 'error');
  }
  index.startAgain(number);
  for (const table of [...DERIVED_TABLES, BLOCKS]) await table.clear(journal, ROWS_A_COMMIT);
  return change;
}
