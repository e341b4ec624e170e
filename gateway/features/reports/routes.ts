import * as v from 'valibot';
import { GATEWAY } from '../../../runtime/acl/address.ts';
import { MidgeError, refuse } from '../../../runtime/base/errors.ts';
import { oneAtATime } from '../../../runtime/base/one-at-a-time.ts';
import { fromJson } from '../../../runtime/encoding/json.ts';
import { checkReport, REPORT_FIELDS, ReportId, Words } from '../../../runtime/features/reports/checks.ts';
import { devicesOf, readReportFile } from '../../../runtime/features/reports/report-file.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { count, route } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { PAGE_FIELDS, upTo, waitField } from '../../core/api/fields.ts';
import { Moment } from '../../core/times.ts';
import type { ReportActions } from './actions.ts';
import { changedSince } from './changes.ts';
import { exportOf, FORMAT_NAMES } from './exports/download.ts';
import { FILTER_FIELDS } from './filter.ts';
import { type History, historyOf } from './history.ts';
import { ORDERS } from './index/search.ts';
import type { StoredReport } from './records.ts';
import type { Summary } from './report-log.ts';
import type { ReportStore } from './report-store.ts';

export interface ReportPage {
  readonly reports: readonly StoredReport[];
  /** The `after` for the next page, if there is one. */
  readonly next: number | null;
  /** The `after` from which to follow changes. */
  readonly change: number;
}

export interface ReportChanges {
  readonly reports: readonly StoredReport[];
  /** The numbers of reports that have changed, and do not match the filter. */
  readonly others: readonly number[];
  readonly change: number;
}

export interface ReportDetails extends StoredReport, History {}

export interface ReportImport {
  readonly added: number;
  /** How many the gateway had already. */
  readonly known: number;
}

const order = v.optional(v.picklist(ORDERS, 'expected oldest or newest'), 'oldest');

export function reportRoutes(node: Node, store: ReportStore, actions: ReportActions) {
  const { services } = node;
  const { journal } = services;
  const { log } = store;
  // So that two imports of one file do not both say that they added it.
  const inTurn = oneAtATime();

  /** @param end where the page of its history ends */
  async function detailsOf(number: number, summary: Summary | undefined, end?: number): Promise<ReportDetails> {
    const report = summary && (await log.report(summary));
    if (!report) throw new MidgeError('not-found', `there is no report ${number}. List them with \`midge reports\`.`);
    const history = await historyOf(log, summary, (answer) => actions.deliveryOf(answer, summary.device), end);
    return journal.settled({ ...report, ...history });
  }

  return [
    /** Gives a page of the reports that fit the filters. */
    route(
      'GET',
      '/v1/reports',
      'read',
      { ...FILTER_FIELDS, order, ...PAGE_FIELDS },
      async ({ order, after, limit, ...filter }, call): Promise<ReportPage> => {
        const search = await store.search(filter, call);
        const { value: numbers = [] } = await search.numbers(order, limit + 1, after).next();
        const next = numbers.length > limit ? (numbers[limit - 1] as number) : null;
        return journal.settled({ reports: await log.reports(numbers.slice(0, limit)), next, change: search.change });
      },
    ),

    /** Gives the reports that have come or changed since the change `after`. */
    route(
      'GET',
      '/v1/reports/changes',
      'read',
      { ...FILTER_FIELDS, after: count(), limit: upTo(1000, 100), wait: waitField },
      async ({ after, limit, wait, ...filter }, call): Promise<ReportChanges> => {
        const { summaries, change } = await changedSince(services, store, { after, limit, wait }, call);
        const reports = await (await store.search(filter, call)).among(await log.reports(summaries));
        const matching = new Set(reports.map(({ number }) => number));
        const others = summaries.map(({ number }) => number).filter((number) => !matching.has(number));
        return journal.settled({ reports, others, change });
      },
    ),

    /** Counts reports, by severity and by kind. */
    route('GET', '/v1/reports/counts', 'read', FILTER_FIELDS, async (filter, call) =>
      journal.settled(await (await store.search(filter, call)).counts()),
    ),

    /** Gives reports as markers for a map, with those that lie close together as one. */
    route(
      'GET',
      '/v1/reports/map',
      'read',
      { ...FILTER_FIELDS, limit: upTo(5000, 500) },
      async ({ limit, ...filter }, call) => journal.settled(await (await store.search(filter, call)).map(limit)),
    ),

    /** Exports reports as CSV, GeoJSON or a TAK data package. */
    route(
      'GET',
      '/v1/reports/export',
      'read',
      { ...FILTER_FIELDS, order, format: v.picklist(FORMAT_NAMES, `expected one of ${FORMAT_NAMES.join(', ')}`) },
      async ({ order, format, ...filter }, call) =>
        exportOf(services, log, await store.search(filter, call), order, format),
    ),

    /** Gives a report with its corrections and answers. */
    route(
      'GET',
      '/v1/reports/:number',
      'read',
      { number: count(), upTo: v.optional(count()) },
      async (input, { caller }) => {
        await store.caughtUp();
        return detailsOf(input.number, await store.find(input.number, caller), input.upTo);
      },
    ),

    /** Files a report that came in by voice. */
    route(
      'POST',
      '/v1/reports',
      'send',
      { ...REPORT_FIELDS, observedAt: v.optional(Moment), id: v.optional(ReportId) },
      async ({ id, ...fields }, call) => {
        checkReaches(call.caller, GATEWAY);
        const summary = await actions.fileByVoice(checkReport(fromJson(fields, 'report')), call, id);
        return detailsOf(summary.number, summary);
      },
    ),

    /** Acknowledges a report, and tells its device. */
    route(
      'POST',
      '/v1/reports/:number/acknowledge',
      'send',
      { number: count(), id: v.optional(ReportId) },
      async ({ number, id }, call) => detailsOf(number, await actions.acknowledge(number, id, call)),
    ),

    /** Answers a report, to its device's inbox. */
    route(
      'POST',
      '/v1/reports/:number/replies',
      'send',
      { number: count(), text: Words },
      async ({ number, text }, call) => detailsOf(number, await actions.reply(number, text, call)),
    ),

    /** Sends a notice to every device's inbox. */
    route('POST', '/v1/notices', 'send', { text: Words }, ({ text }, { caller, record }) => {
      record('notice', text);
      return { devices: actions.notify(text, caller) };
    }),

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
