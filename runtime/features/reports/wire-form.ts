import { GATEWAY_OPERATOR } from '../../acl/address.ts';
import type { Message } from '../../acl/message.ts';
import { checked } from '../../base/checking.ts';
import { MidgeError } from '../../base/errors.ts';
import type { Value } from '../../encoding/value.ts';
import { checkReport, ReportId } from './checks.ts';
import { type Filing, SEVERITIES } from './report.ts';

/*
 * A report as a message. Its kind goes as the ontology, which a session shortens to a byte, and the rest as a list:
 * [severity, seconds, lat, lon, notes, place, details, corrects, isTimeGuessed], without its trailing nulls.
 */

const REPORT_PROTOCOL = 'midge-report';
const SECONDS = 1;
const GUESS_MARK = 8;
/** About a centimetre, and the finest step at which a longitude fits 32 bits. */
const STEPS_PER_DEGREE = 1e7;

export function isReport({ performative, protocol }: Message): boolean {
  return protocol === REPORT_PROTOCOL && performative === 'inform';
}

export function messageOfFiling(filing: Filing, author: string): Message {
  const { position, corrects } = filing;
  const fields: Value[] = [
    SEVERITIES.indexOf(filing.severity),
    Math.floor(filing.observedAt / 1000),
    position ? toSteps(position.lat) : null,
    position ? toSteps(position.lon) : null,
    filing.notes || null,
    filing.place || null,
    filing.details ?? null,
    corrects ?? null,
    filing.isTimeGuessed || null,
  ];
  const message: Message = {
    performative: 'inform',
    sender: author,
    receivers: [GATEWAY_OPERATOR],
    protocol: REPORT_PROTOCOL,
    ontology: filing.kind,
    replyWith: filing.id,
    content: trimmed(fields),
  };
  // Corrections all share a lane, so that the last one filed is the last to arrive.
  return filing.severity === 'critical' && corrects === undefined ? { ...message, priority: 'urgent' } : message;
}

/** Checks all that it reads, since the message may come from any device. */
export function filingIn({ ontology, replyWith, content }: Message): Filing {
  if (!Array.isArray(content)) throw new MidgeError('bad-input', 'the content of a report must be a list.');
  const [severity, seconds, lat, lon, notes, place, details, corrects, isTimeGuessed] = content.map(
    (field) => field ?? undefined,
  );
  if (typeof seconds !== 'number') throw new MidgeError('bad-input', 'a report needs a time.');
  const observedAt = seconds * 1000;
  const report = checkReport({
    kind: ontology,
    severity: typeof severity === 'number' ? SEVERITIES[severity] : severity,
    position: lat === undefined ? undefined : { lat: fromSteps(lat), lon: fromSteps(lon) },
    observedAt,
    notes,
    place,
    details,
    corrects,
  });
  const id = checked(ReportId, replyWith, "a report's replyWith");
  // With the spread first, V8 makes new hidden classes for each report, which only a full collection frees.
  return { id, ...report, observedAt, isTimeGuessed: isTimeGuessed === true };
}

/** A report's time, if it is marked as a guess. */
export function guessedTimeOf(message: Message): number | undefined {
  const { content } = message;
  const isGuess = isReport(message) && Array.isArray(content) && content[GUESS_MARK] === true;
  return isGuess ? Number(content[SECONDS]) * 1000 : undefined;
}

/** The same report, now that its device knows when it was observed. */
export function withSureTime(message: Message, observedAt: number): Message {
  const fields = [...(message.content as Value[])];
  fields[SECONDS] = Math.round(observedAt / 1000) || 0;
  fields[GUESS_MARK] = null;
  return { ...message, content: trimmed(fields) };
}

const trimmed = (fields: readonly Value[]): Value[] =>
  fields.slice(0, fields.findLastIndex((field) => field !== null) + 1);

// Adding zero turns negative zero, which CBOR would write as a float, into zero.
const toSteps = (degrees: number): number => Math.round(degrees * STEPS_PER_DEGREE) + 0;
const fromSteps = (steps: unknown): unknown => (typeof steps === 'number' ? steps / STEPS_PER_DEGREE : steps);
