import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import type { Counts } from '../../gateway/features/reports/index/search.ts';
import { kindFrom } from '../../gateway/features/reports/kind.ts';
import type { ReportDetails } from '../../gateway/features/reports/routes.ts';
import { attempt } from '../../runtime/base/attempt.ts';
import { readLocation } from '../../runtime/features/forms/location.ts';
import { type Position, SEVERITIES, type Severity } from '../../runtime/features/reports/report.ts';
import { ApiClient, type ApiOptions } from '../api/client.ts';
import { sendOnce, withIdempotencyKey } from '../api/send-once.ts';
import { withApiOptions } from '../options/api.ts';
import { numberFrom, serialNumber } from '../options/common.ts';
import { timeOr } from '../options/time.ts';
import { exportReports } from '../reports/export.ts';
import { importReports } from '../reports/import.ts';
import { type Filtered, filterOf, listReports, withFilters } from '../reports/list.ts';
import { describeInFull } from '../reports/text.ts';
import { printOne } from '../terminal/output.ts';
import { defaultVerb, type Verb, verb } from './verb.ts';

interface FileOptions extends ApiOptions {
  readonly severity: Severity;
  readonly place?: string;
  readonly position?: Position;
  readonly observed?: string;
  readonly notes?: string;
  readonly from?: string;
  readonly corrects?: string;
}

export const reports: Verb = (program) => {
  const examples = ['midge reports --kind flood --since 2h --follow', 'midge reports export csv > reports.csv'];
  const parent = verb(program, 'reports', 'read, answer and export reports from the field', ...examples);
  const add = (usage: string, summary: string, example: string): Command =>
    withApiOptions(verb(parent, usage, summary, `midge reports ${example}`));
  const addOnce: typeof add = (...words) => withIdempotencyKey(add(...words));
  parent.addHelpText('after', '\nFor the filters, see: midge reports list --help');

  withFilters(
    withApiOptions(defaultVerb(parent, 'list', 'list reports', 'midge reports --no-acknowledged --newest --limit 20')),
  )
    .option('--newest', 'the latest to arrive first')
    .option('--after <number>', 'start past this report', numberFrom(0, Number.MAX_SAFE_INTEGER))
    .option('--limit <number>', 'list no more than this many', serialNumber)
    .option('-f, --follow', 'go on printing reports as they come or change')
    .action(listReports);

  withFilters(add('count', 'count reports, by severity and by kind', 'count --since 1d')).action(
    async (options: Filtered) =>
      printOne(await new ApiClient(options).get('reports/counts', filterOf(options)), options, describeCounts),
  );

  withFilters(
    add('export', 'write reports to standard output', 'export geojson --severity high,critical > map.geojson'),
  )
    .addArgument(
      new Argument('<format>', 'cot is a data package for ATAK, as a zip file').choices(['csv', 'geojson', 'cot']),
    )
    .option('--newest', 'the latest to arrive first')
    .action(exportReports);

  add('show', 'show a report with its corrections and answers', 'show 12')
    .argument('<number>', 'the report', serialNumber)
    .action(async (number: number, options: ApiOptions) =>
      printOne(await readInFull(new ApiClient(options), number), options, describeInFull),
    );

  add('ack', 'acknowledge a report, and tell its device', 'ack 12')
    .argument('<number>', 'the report', serialNumber)
    .action(async (number: number, options: ApiOptions) =>
      printOne(
        await new ApiClient(options).call('POST', 'reports/:number/acknowledge', { number }),
        options,
        describeInFull,
      ),
    );

  addOnce('reply', "answer a report, to its device's inbox", 'reply 12 "A boat is on its way"')
    .argument('<number>', 'the report', serialNumber)
    .argument('<text>')
    .action(async (number: number, text: string, options: ApiOptions) => {
      const report = await sendOnce(options, (api, once) =>
        api.call('POST', 'reports/:number/replies', { number, text }, once),
      );
      printOne(report, options, describeInFull);
    });

  addOnce('notice <text>', "send a notice to every device's inbox", 'notice "Leave the east bank by 18:00"').action(
    async (text: string, options: ApiOptions) => {
      const sent = await sendOnce(options, (api, once) => api.call('POST', 'notices', { text }, once));
      printOne(sent, options, ({ devices }) =>
        devices.length > 0 ? `Queued for: ${devices.join(', ')}.` : 'There are no devices to tell.',
      );
    },
  );

  addOnce(
    'file <kind>',
    'file a report that came in by voice',
    'file bridge --severity high --place "Old ford" --from "Team 4"',
  )
    .addOption(new Option('--severity <level>', 'how grave it is').choices(SEVERITIES).makeOptionMandatory())
    .option('--place <text>', 'where, in words')
    .option(
      '--position <lat,lon>',
      'where: 13.3012,-87.1901, degrees and minutes, a map link, MGRS or a plus code',
      parsePosition,
    )
    .option('--observed <time>', 'when it was seen, or how long ago (default: now)', timeOr('ago'))
    .option('--notes <text>', 'what was seen')
    .option('--from <name>', 'who called it in')
    .option('--corrects <id>', 'the id of a report that was filed this way, which this one replaces')
    .action(async (kind: string, options: FileOptions) => {
      const { severity, place, position, observed, notes, from, corrects } = options;
      const details = from === undefined ? undefined : { from };
      const fields = {
        kind: kindFrom(kind),
        severity,
        place,
        position,
        observedAt: observed,
        notes,
        details,
        corrects,
      };
      printOne(
        await sendOnce(options, (api, once) => api.call('POST', 'reports', fields, once)),
        options,
        describeInFull,
      );
    });

  add('import <file>', 'take in the reports that a phone has saved as a file', 'import midge-phone-anna.json').action(
    importReports,
  );

  add('webhook', 'show how the webhook is doing', 'webhook').action(async (options: ApiOptions) =>
    printOne(await new ApiClient(options).get('webhook'), options, ({ origin, queued, setAside, problem }) =>
      origin
        ? `${origin}: ${queued} waiting${problem ? `, since ${problem}` : ''}${setAside > 0 ? `; ${setAside} refused and set aside` : ''}.`
        : 'There is no webhook. Start the gateway with --webhook URL.',
    ),
  );
};

/** With every page of its history. */
async function readInFull(api: ApiClient, number: number): Promise<ReportDetails> {
  let report = await api.get('reports/:number', { number });
  while (report.earlier > 0) {
    const { history, earlier } = await api.get('reports/:number', { number, upTo: report.earlier });
    report = { ...report, history: [...history, ...report.history], earlier };
  }
  return report;
}

function describeCounts({ total, unacknowledged, bySeverity, byKind }: Counts): string {
  const tally = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([name, count]) => `${name} ${count}`)
      .join(', ');
  return [tally({ total, unacknowledged }), tally(bySeverity), tally(byKind)].join('\n').trimEnd();
}

function parsePosition(text: string): Position {
  const [, lat, lon] = /^\s*([+-]?\d+(?:\.\d+)?)\s*,\s*([+-]?\d+(?:\.\d+)?)\s*$/.exec(text) ?? [];
  if (lat && lon) return { lat: Number(lat), lon: Number(lon) };
  const { value, problem } = attempt(() => readLocation(text));
  if (!value) throw new InvalidArgumentError(problem);
  return value;
}
