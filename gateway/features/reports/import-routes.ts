import * as v from 'valibot';
import { GATEWAY } from '../../../runtime/acl/address.ts';
import { refuse } from '../../../runtime/base/errors.ts';
import { oneAtATime } from '../../../runtime/base/one-at-a-time.ts';
import { devicesOf, readReportFile } from '../../../runtime/features/reports/report-file.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { route } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { ReportStore } from './report-store.ts';

export interface ReportImport {
  readonly added: number;
  /** How many the gateway had already. */
  readonly known: number;
}

export function reportImportRoutes(node: Node, store: ReportStore) {
  // So that two calls with one file do not both say that they added it.
  const inTurn = oneAtATime();
  return [
    /** Takes in the text of a file of reports that a phone has saved. None is counted twice. */
    route('POST', '/v1/reports/import', 'admin', { file: v.string() }, ({ file }, { caller, record }) => {
      checkReaches(caller, GATEWAY);
      const reports = readReportFile(file);
      const devices = devicesOf(reports);
      if (devices.includes(GATEWAY)) refuse('a file of reports comes from a device, and this names the gateway.');
      record('import reports', `${reports.length} from ${devices.join(', ')}`);
      return inTurn(async (): Promise<ReportImport> => {
        let added = 0;
        for (const { author, ...filing } of reports) {
          await store.caughtUp();
          if (await store.log.summaryWithId(author, filing.id)) continue;
          store.file(filing, author);
          added++;
        }
        return node.services.journal.settled({ added, known: reports.length - added });
      });
    }),
  ];
}
