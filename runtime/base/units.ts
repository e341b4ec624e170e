import { quote, refuse, suggest } from './errors.ts';

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const SIZE_UNITS = { B: 1, KiB, MiB, GiB };
const TIME_UNITS = { ms: 1, s: 1000, m: MINUTE, h: HOUR, d: DAY };

/** Units that people reach for, and the one that they most likely mean. */
const MEANT: Record<string, string> = { k: 'KiB', kb: 'KiB', mb: 'MiB', gb: 'GiB', sec: 's', min: 'm', msec: 'ms' };

function parseQuantity(text: unknown, units: Record<string, number>, example: string): number {
  const [, amount, unit] = (typeof text === 'string' && /^\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*$/i.exec(text)) || [];
  if (amount === undefined || unit === undefined)
    refuse(`expected a number and a unit, such as "${example}", but got ${quote(text)}.`);
  if (!Object.hasOwn(units, unit)) {
    const likely = Object.hasOwn(MEANT, unit.toLowerCase()) ? MEANT[unit.toLowerCase()] : unit;
    return refuse(`unknown unit "${unit}". ${suggest(likely ?? unit, Object.keys(units))}`);
  }
  return Math.round(Number(amount) * (units[unit] as number));
}

function formatQuantity(amount: number, units: Record<string, number>): string {
  const scales = Object.entries(units);
  const [unit, scale] = scales.findLast(([, size]) => amount >= size) ?? (scales[0] as [string, number]);
  return `${Number((amount / scale).toFixed(1))} ${unit}`;
}

export const parseSize = (text: unknown): number => parseQuantity(text, SIZE_UNITS, '128KiB');
export const parseDuration = (text: unknown): number => parseQuantity(text, TIME_UNITS, '50ms');
export const formatSize = (bytes: number): string => formatQuantity(bytes, SIZE_UNITS);
export const formatDuration = (milliseconds: number): string => formatQuantity(milliseconds, TIME_UNITS);
