import { signal } from '@preact/signals';
import { type ComponentChildren, Fragment, type JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { formatNumber } from '../../../runtime/base/format-number.ts';
import { harmless } from '../../../runtime/base/harmless.ts';
import { writeLocation } from '../../../runtime/features/forms/location.ts';
import type { Position, Severity } from '../../../runtime/features/reports/report.ts';
import { now } from '../data/api.ts';

export type Tone = Severity | 'good' | 'busy' | 'bad' | 'quiet';

const AGO_UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const;

/** Whatever reads it is drawn again as time passes. */
const tick = signal(0);
setInterval(() => tick.value++, 5000);

const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
const TIME_OF_DAY = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

/** A device may send an invalid time. */
const formatWith = (format: Intl.DateTimeFormat) => (time: string | number) =>
  Number.isNaN(new Date(time).getTime()) ? 'unknown' : format.format(new Date(time));

export const formatMoment = formatWith(DATE_AND_TIME);
export const formatTimeOfDay = formatWith(TIME_OF_DAY);
/** To about a metre. */
export const formatPosition = ({ lat, lon }: Position): string =>
  writeLocation({ lat: Number(lat.toFixed(5)), lon: Number(lon.toFixed(5)) });
export const formatCount = (count: number): string => count.toLocaleString();
export const counted = (count: number, noun: string): string =>
  `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** `depthMetres` as "Depth metres". */
const spelledOut = (key: string): string =>
  capitalised(harmless(key).replace(/([a-z])([A-Z])/g, (_, before, capital) => `${before} ${capital.toLowerCase()}`));

/** Untrusted text, isolated so that its direction cannot reorder the text around it. */
export function SafeText({ text }: { readonly text: string }): JSX.Element {
  return (
    <bdi class="said">
      <Breakable text={harmless(text)} />
    </bdi>
  );
}

/** An address or a label may go on to the next line at its `@`, `=` or `/`, which a browser takes for part of a word. */
export function Breakable({ text }: { readonly text: string }): JSX.Element {
  return (
    <>
      {text.split(/(?=@)|(?<=\w[=/])/).map((part, index) => (
        <Fragment key={index}>
          {index > 0 && <wbr />}
          {part}
        </Fragment>
      ))}
    </>
  );
}

/** A problem, shown under the name of what has it. */
export function Trouble({ text }: { readonly text: string | undefined }): JSX.Element | null {
  return text ? (
    <small class="wrong">
      <SafeText text={text} />
    </small>
  ) : null;
}

/** Any value, on one line if it is a plain one. */
function Datum({ value }: { readonly value: unknown }): JSX.Element {
  if (typeof value === 'boolean') return <>{value ? 'yes' : 'no'}</>;
  const isWords = Array.isArray(value) && value.every((member) => typeof member === 'string');
  return (
    <SafeText text={typeof value === 'string' ? value : isWords ? value.join(', ') : String(JSON.stringify(value))} />
  );
}

export function Json({ value }: { readonly value: unknown }): JSX.Element {
  return <pre class="code">{harmless(JSON.stringify(value, undefined, 2) ?? '')}</pre>;
}

export function Ago({ time }: { readonly time: string | number }): JSX.Element {
  const seconds = (useMemo(now, [tick.value, time]) - new Date(time).getTime()) / 1000;
  // A time from a clock that is ahead would otherwise read "just now" until it had passed.
  if (!(seconds > -60)) return <time>{formatMoment(time)}</time>;
  const [unit, length] = AGO_UNITS.find(([, length]) => seconds >= length) ?? AGO_UNITS[3];
  return (
    <time title={formatMoment(time)}>{seconds < 10 ? 'just now' : `${Math.floor(seconds / length)} ${unit} ago`}</time>
  );
}

export function Badge({ tone, children }: { readonly tone: Tone; readonly children?: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children ?? tone}</span>;
}

export type Fact = readonly [name: string, value: ComponentChildren];

/** A fact with no value is left out. */
export function Facts({ facts }: { readonly facts: readonly Fact[] }): JSX.Element {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
    </dl>
  );
}

export const factsIn = (object: object): Fact[] =>
  Object.entries(object).map(([key, value]) => [spelledOut(key), <Datum key={key} value={value} />]);

export function formatReading(value: number | boolean, unit = ''): string {
  if (typeof value === 'boolean') return value ? 'on' : 'off';
  return `${formatNumber(value)} ${harmless(unit)}`.trim();
}

/** The value of an input or an output. */
export function Reading({ value, unit }: { readonly value: unknown; readonly unit?: string }): JSX.Element {
  if (value === undefined || value === null) return <span class="muted">no value</span>;
  if (typeof value !== 'number' && typeof value !== 'boolean') return <Datum value={value} />;
  return <SafeText text={formatReading(value, unit)} />;
}
