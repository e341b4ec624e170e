import { Argument, InvalidArgumentError, Option } from 'commander';
import { type CallOptions, newIdempotencyKey } from '../../gateway/client/client.ts';
import type { Counts } from '../../gateway/features/reports/index/search.ts';
import { kindFrom } from '../../gateway/features/reports/kind.ts';
import type { ReportDetails } from '../../gateway/features/reports/routes.ts';
import { attempt } from '../../runtime/base/attempt.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { MiB } from '../../runtime/base/units.ts';
import { readLocation } from '../../runtime/features/forms/location.ts';
import { type Position, SEVERITIES, type Severity } from '../../runtime/features/reports/report.ts';
import { readText } from '../../runtime/platform/node/files.ts';
import type { ApiClient } from '../api/client.ts';
import { serialNumber, timeOr, wholeNumber } from '../options/common.ts';
import { exportReports } from '../reports/export.ts';
import { type Filtered, filterOf, listReports, withFilters } from '../reports/list.ts';
import { describeInFull } from '../reports/text.ts';
import { shellWord } from '../terminal/output.ts';
import type { MidgeCommand, Verb } from './verb.ts';

const LARGEST_IMPORT = 16 * MiB;

interface FileOptions extends CallOptions {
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
  const parent = program.verb('reports', 'read, answer and export reports from the field', ...examples);
  const add = (usage: string, summary: string, example: string): MidgeCommand =>
    parent.verb(usage, summary, `midge reports ${example}`).apiOptions();
  const addOnce: typeof add = (...words) =>
    add(...words).option(
      '--idempotency-key <key>',
      'do this once, however often it is run in a day with this key: 8 to 64 letters, digits, - and _',
    );
  parent.addHelpText('after', '\nFor the filters, see: midge reports list --help');

  withFilters(
    parent.defaultVerb('list', 'list reports', 'midge reports --no-acknowledged --newest --limit 20').apiOptions(),
  )
    .option('--newest', 'the latest to arrive first')
    .option('--after <number>', 'start past this report', wholeNumber)
    .option('--limit <number>', 'list no more than this many', serialNumber)
    .option('-f, --follow', 'go on printing reports as they come or change')
    .apiAction(listReports);

  withFilters(add('count', 'count reports, by severity and by kind', 'count --since 1d')).apiResult(
    (api, options: Filtered) => api.get('reports/counts', filterOf(options)),
    describeCounts,
  );

  withFilters(
    add('export', 'write reports to standard output', 'export geojson --severity high,critical > map.geojson'),
  )
    .addArgument(
      new Argument('<format>', 'cot is a data package for ATAK, as a zip file').choices(['csv', 'geojson', 'cot']),
    )
    .option('--newest', 'the latest to arrive first')
    .apiAction(exportReports);

  add('show', 'show a report with its corrections and answers', 'show 12')
    .argument('<number>', 'the report', serialNumber)
    .apiResult(readInFull, describeInFull);

  add('ack', 'acknowledge a report, and tell its device', 'ack 12')
    .argument('<number>', 'the report', serialNumber)
    .apiResult((api, number: number) => api.call('POST', 'reports/:number/acknowledge', { number }), describeInFull);

  addOnce('reply', "answer a report, to its device's inbox", 'reply 12 "A boat is on its way"')
    .argument('<number>', 'the report', serialNumber)
    .argument('<text>')
    .apiResult(
      (api, number: number, text: string, options: CallOptions) =>
        sendOnce(options, (once) => api.call('POST', 'reports/:number/replies', { number, text }, once)),
      describeInFull,
    );

  addOnce('notice <text>', "send a notice to every device's inbox", 'notice "Leave the east bank by 18:00"').apiResult(
    (api, text: string, options: CallOptions) =>
      sendOnce(options, (once) => api.call('POST', 'notices', { text }, once)),
    ({ devices }) => (devices.length > 0 ? `Queued for: ${devices.join(', ')}.` : 'There are no devices to tell.'),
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
    .apiResult(fileReport, describeInFull);

  add(
    'import <file>',
    'take in the reports that a phone has saved as a file',
    'import midge-phone-anna.json',
  ).apiResult(
    (api, path: string) => api.call('POST', 'reports/import', { file: readText(path, LARGEST_IMPORT) }),
    ({ added, known }) => `Reports added: ${added}. Here already: ${known}.`,
  );

  add('webhook', 'show how the webhook is doing', 'webhook').apiResult(
    (api) => api.get('webhook'),
    ({ origin, queued, setAside, problem }) =>
      origin
        ? `${origin}: ${queued} waiting${problem ? `, since ${problem}` : ''}${setAside > 0 ? `; ${setAside} refused and set aside` : ''}.`
        : 'There is no webhook. Start the gateway with --webhook URL.',
  );
};

function fileReport(api: ApiClient, kind: string, options: FileOptions): Promise<ReportDetails> {
  const { severity, place, position, observed: observedAt, notes, from, corrects } = options;
  const details = from === undefined ? undefined : { from };
  const fields = { kind: kindFrom(kind), severity, place, position, observedAt, notes, details, corrects };
  return sendOnce(options, (once) => api.call('POST', 'reports', fields, once));
}

/** The connection broke, or another gateway of the cluster answered because the lead has gone. */
const isInDoubt = ({ code, cause }: MidgeError): boolean =>
  code === 'interrupted' || (code === 'unreachable' && !cause);

/** Makes a call that must not be done twice. If its answer is lost, the error says how to repeat it safely. */
function sendOnce<Result>(options: CallOptions, send: (once: CallOptions) => Promise<Result>): Promise<Result> {
  const { idempotencyKey = newIdempotencyKey() } = options;
  return send({ idempotencyKey }).catch((error) => {
    if (!(error instanceof MidgeError && isInDoubt(error))) throw error;
    const advice = `To repeat it safely, add --idempotency-key ${shellWord(idempotencyKey)}`;
    throw new MidgeError('interrupted', `no answer came, so this may have been done. ${advice}`, { cause: error });
  });
}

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
