import { homedir } from 'node:os';
import { join } from 'node:path';
import { InvalidArgumentError, Option } from 'commander';
import { isMoment, MOMENT_EXAMPLE } from '../../runtime/acl/message.ts';
import { messageOf, within } from '../../runtime/base/errors.ts';
import { DEVICE_PROFILES } from '../../runtime/base/profiles.ts';
import { parseDuration } from '../../runtime/base/units.ts';
import { fromJson, parseJson } from '../../runtime/encoding/json.ts';
import type { Value } from '../../runtime/encoding/value.ts';

/** For an option that may be given many times. */
export const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];

/** For an option that takes a list, with commas or by being given again. */
export const commaList = (value: string, earlier: readonly string[] = []): string[] => [
  ...earlier,
  ...value
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean),
];

export const TARGETS = 'NAME[,NAME], KEY=VALUE[,KEY=VALUE] or "all"';

/** For `--to`. If the last one won, `--to site=north --to role=pump` would select the pumps of every site. */
export const moreTargets = (value: string, earlier?: string): string => (earlier ? `${earlier},${value}` : value);

export const homeFolder = (name: string): string => join(homedir(), '.midge', name);

export const gatewayDataOption = (description: string, flags = '--data <dir>'): Option =>
  new Option(flags, description).env('MIDGE_DATA').default(homeFolder('gateway'), '~/.midge/gateway');

export const keyOption = (whose = 'the private key to sign with'): Option =>
  new Option('--key <file>', `${whose}; the variable may hold the key itself`).env('MIDGE_KEY');

export const storeOption = (): Option =>
  new Option('--store <url>', 'a PostgreSQL database, as postgres://USER@HOST/NAME').env('MIDGE_STORE');

export const counterOption = (): Option =>
  new Option('--counter <number>', "the rollback order's counter, which must rise (default: the time)").argParser(
    serialNumber,
  );

/** Has commander name the option when `parse` refuses its value. */
export function parsedBy<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

export function numberFrom(least: number, most: number, isWhole = true): (text: string) => number {
  return (text) => {
    const number = text.trim() === '' ? Number.NaN : Number(text);
    if (number >= least && number <= most && (!isWhole || Number.isInteger(number))) return number;
    throw new InvalidArgumentError(`expected a ${isWhole ? 'whole ' : ''}number from ${least} to ${most}.`);
  };
}

export const portNumber = numberFrom(0, 65_535);
export const serialNumber = numberFrom(1, Number.MAX_SAFE_INTEGER);
export const wholeNumber = numberFrom(0, Number.MAX_SAFE_INTEGER);
export const duration = parsedBy(parseDuration);

/** Reads a time with a zone, or a span such as `2h`, which counts from now in the given direction. */
export function timeOr(direction: 'ago' | 'from now'): (text: string) => string {
  return (text) => {
    if (isMoment(text)) return text;
    try {
      return new Date(Date.now() + (direction === 'ago' ? -1 : 1) * parseDuration(text)).toISOString();
    } catch {
      throw new InvalidArgumentError(`expected a time such as ${MOMENT_EXAMPLE}, or 30m, 2h or 1d (${direction}).`);
    }
  };
}

export type ProfileChoice = keyof typeof DEVICE_PROFILES;

export const profileOption = (fallback: ProfileChoice): Option =>
  new Option('--profile <name>', 'whose limits apply').choices(Object.keys(DEVICE_PROFILES)).default(fallback);

export const joinOption = (): Option => new Option('--join <token>', 'the token from `midge enroll`').env('MIDGE_JOIN');

/** @param where what to say in front of an error */
export const parseValue = (where: string, json: string): Value => within(where, () => fromJson(parseJson(json), 'it'));
