import * as v from 'valibot';
import { GATEWAY } from '../../runtime/acl/address.ts';
import { fromJson } from '../../runtime/encoding/json.ts';
import { MidgeError } from '../../runtime/errors.ts';
import { count, milliseconds, type Route, route } from '../../runtime/node/api.ts';
import { type Caller, checkReaches } from '../../runtime/node/caller.ts';
import type { DeliveryStatus } from '../../runtime/node/deliveries.ts';
import { checkReport, REPORT_FIELDS, ReportId, Words } from '../../runtime/reports/checks.ts';
import type { Card } from '../reports/card.ts';
import { exportOf, FORMAT_NAMES } from '../reports/exports/download.ts';
import type { FieldOffice } from '../reports/field-office.ts';
import { FILTER_FIELDS, Moment, testFor } from '../reports/filter.ts';
import { markersFor } from '../reports/markers.ts';
import { changedSince, countOf, ORDERS, take, walk } from '../reports/queries.ts';
import type { Answer, LogEntry, StoredReport, Version } from '../reports/records.ts';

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

export type HistoryEntry =
  | (Version & { readonly type: 'filed' | 'corrected' | 'overtaken' })
  | (Answer & { readonly type: 'acknowledged' | 'replied'; readonly delivery: DeliveryStatus | null });

export interface ReportDetails extends StoredReport {
  readonly history: readonly HistoryEntry[];
}

const order = v.optional(v.picklist(ORDERS, 'expected oldest or newest'), 'oldest');
const limit = (most: number, fallback: number) => v.optional(v.pipe(count(most), v.minValue(1)), fallback);

export function reportRoutes({ node, book, coordinator, webhook }: FieldOffice): Route[] {
  const { services } = node;
  const { journal } = services;

  function find(number: number, caller: Caller): Card {
    const card = book.cards[number - 1];
    if (card && caller.reaches(card.device)) return card;
    throw new MidgeError('not-found', `there is no report ${number}. List them with \`midge reports\`.`);
  }

  async function detailsOf(card: Card): Promise<ReportDetails> {
    const describe = (entry: LogEntry): HistoryEntry =>
      'version' in entry
        ? { type: entry.type, ...entry.version }
        : { type: entry.type, ...entry.answer, delivery: coordinator.deliveryOf(entry.answer, card.device) };
    const [report, history] = await journal.settled(Promise.all([book.read(card), book.history(card)]));
    return { ...report, history: history.map(describe) };
  }

  return [
    /** Gives a page of the reports that fit the filters. */
    route(
      'GET',
      '/v1/reports',
      'read',
      { ...FILTER_FIELDS, order, after: v.optional(count()), limit: limit(1000, 100) },
      async ({ order, after, limit, ...filter }, { caller }): Promise<ReportPage> => {
        const change = book.changes.length;
        const cards = take(walk(book.cards, testFor(filter, caller), order, after), limit + 1);
        const next = cards.length > limit ? (cards[limit - 1] as Card).number : null;
        return { reports: await journal.settled(book.readAll(cards.slice(0, limit))), next, change };
      },
    ),

    /** Gives the reports that have come or changed since the change `after`. */
    route(
      'GET',
      '/v1/reports/changes',
      'read',
      { ...FILTER_FIELDS, after: count(), limit: limit(1000, 100), wait: v.optional(milliseconds, 0) },
      async ({ after, limit, wait, ...filter }, { caller, signal }): Promise<ReportChanges> => {
        if (after > book.changes.length)
          throw new MidgeError('conflict', 'the gateway has gone back to older data. List the reports again.');
        const next = (most: number): Card[] => take(changedSince(book.changes, after, testFor({}, caller)), most);
        await book.bell.until(() => next(1).length > 0, wait, signal);
        const cards = next(limit);
        const matches = testFor(filter, caller);
        const change = cards[limit - 1]?.change ?? book.changes.length;
        const others = cards.filter((card) => !matches(card)).map(({ number }) => number);
        return { reports: await journal.settled(book.readAll(cards.filter(matches))), others, change };
      },
    ),

    /** Counts reports, by severity and by kind. */
    route('GET', '/v1/reports/counts', 'read', FILTER_FIELDS, (filter, { caller }) =>
      journal.settled(countOf(book.cards.filter(testFor(filter, caller)))),
    ),

    /** Gives reports as markers for a map, with those that lie close together as one. */
    route(
      'GET',
      '/v1/reports/map',
      'read',
      { ...FILTER_FIELDS, limit: limit(5000, 500) },
      ({ limit, ...filter }, { caller }) =>
        journal.settled(markersFor(book.cards.filter(testFor(filter, caller)), limit)),
    ),

    /** Exports reports as CSV, GeoJSON or Cursor-on-Target. */
    route(
      'GET',
      '/v1/reports/export',
      'read',
      { ...FILTER_FIELDS, order, format: v.picklist(FORMAT_NAMES, `expected one of ${FORMAT_NAMES.join(', ')}`) },
      ({ order, format, ...filter }, { caller }) =>
        exportOf(services, book, walk(book.cards, testFor(filter, caller), order), format),
    ),

    /** Gives a report with its corrections and answers. */
    route('GET', '/v1/reports/:number', 'read', { number: count() }, ({ number }, { caller }) =>
      detailsOf(find(number, caller)),
    ),

    /** Files a report that came in by voice. */
    route(
      'POST',
      '/v1/reports',
      'send',
      { ...REPORT_FIELDS, observedAt: v.optional(Moment), id: v.optional(ReportId) },
      ({ id, ...fields }, { caller, record }) => {
        checkReaches(caller, GATEWAY);
        const report = checkReport(fromJson(fields, 'report'));
        record('file report', `${report.severity} ${report.kind}`);
        return detailsOf(coordinator.takeDown(report, id));
      },
    ),

    /** Acknowledges a report, and tells its device. */
    route(
      'POST',
      '/v1/reports/:number/acknowledge',
      'send',
      { number: count(), id: v.optional(ReportId) },
      ({ number, id }, { caller, record }) => {
        const card = find(number, caller);
        record('acknowledge', `report ${number}`);
        coordinator.acknowledge(card, caller.name, id);
        return detailsOf(card);
      },
    ),

    /** Answers a report, to its device's inbox. */
    route(
      'POST',
      '/v1/reports/:number/replies',
      'send',
      { number: count(), text: Words },
      ({ number, text }, { caller, record }) => {
        const card = find(number, caller);
        record('reply', `report ${number}: ${text}`);
        coordinator.reply(card, caller.name, text);
        return detailsOf(card);
      },
    ),

    /** Sends a notice to every device's inbox. */
    route('POST', '/v1/notices', 'send', { text: Words }, ({ text }, { caller, record }) => {
      record('notice', text);
      return { devices: coordinator.notify(text, caller) };
    }),

    /** Says how the webhook is doing. */
    route('GET', '/v1/webhook', 'read', {}, (_, { caller }) => {
      checkReaches(caller, GATEWAY);
      return webhook.status();
    }),
  ];
}
