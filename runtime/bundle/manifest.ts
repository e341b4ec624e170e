import { checkName } from '../acl/address.ts';
import { quote, refuse, suggest } from '../base/errors.ts';
import { PI, PROFILE_NAMES, type ProfileName } from '../base/profiles.ts';
import { formatDuration, formatSize, KiB, parseDuration, parseSize } from '../base/units.ts';
import { type Readers, readFields } from '../encoding/fields.ts';
import { isObject, type ValueObject } from '../encoding/value.ts';
import { parseServices, type Service } from './services.ts';
import { parseLimits, type TravelLimits } from './travel-limits.ts';
import { isVersion } from './version.ts';

/** `agent.json`, checked and with its defaults filled in. */
export interface Manifest {
  readonly name: string;
  readonly version: string;
  readonly description: string;
  /** The whole heap, in bytes. */
  readonly memory: number;
  /** The budget for one turn, in milliseconds. */
  readonly turn: number;
  /** The most of the node's time that the agent may take, from 0 to 1. */
  readonly cpu: number;
  readonly grants: readonly string[];
  readonly accept: readonly string[];
  readonly profiles: readonly ProfileName[];
  readonly config: ValueObject;
  readonly services: readonly Service[];
  readonly travel: TravelLimits;
}

const PLAIN_GRANTS = ['ui', 'report', 'space', 'move', 'spawn'];
const GRANT_FORMS = ['send:PATTERN', 'io:read:NAME', 'io:write:NAME', 'io:call:NAME', ...PLAIN_GRANTS];
export const ACCEPT_OPERATORS = 'operators';
export const ACCEPT_LOCAL = 'local';
const ADDRESS_PATTERN = /^(\*|[^\s@]+@\S+)$/;

function listOf<T>(value: unknown, example: string, read: (text: string) => T): T[] {
  if (!Array.isArray(value) || value.some((item) => typeof item !== 'string')) {
    refuse(`expected a list of text, such as ["${example}"].`);
  }
  return value.map(read);
}

function between(amount: number, least: number, most: number, format: (amount: number) => string): number {
  return amount >= least && amount <= most ? amount : refuse(`must be from ${format(least)} to ${format(most)}.`);
}

export function checkGrant(grant: string): string {
  if (PLAIN_GRANTS.includes(grant) || /^(io:(read|write|call):[\w.*-]+|send:\S+)$/.test(grant)) return grant;
  const target = grant.includes(':') ? grant.slice(grant.lastIndexOf(':') + 1) : '';
  const forms = GRANT_FORMS.map((form) => (target ? form.replace(/[A-Z]+$/, () => target) : form));
  return refuse(`${quote(grant)} is not a grant. ${suggest(grant, forms)}`);
}

function checkAccepted(who: string): string {
  if (who === ACCEPT_OPERATORS || who === ACCEPT_LOCAL || ADDRESS_PATTERN.test(who)) return who;
  return refuse(`${quote(who)} names nobody. ${suggest(who, [ACCEPT_OPERATORS, ACCEPT_LOCAL, `${who}@*`])}`);
}

function checkProfile(name: string): ProfileName {
  const profile = PROFILE_NAMES.find((known) => known === name);
  return profile ?? refuse(`${quote(name)} is not a profile. ${suggest(name, PROFILE_NAMES)}`);
}

function parseShare(value: unknown): number {
  const percent = typeof value === 'string' ? /^\s*(\d+)\s*%\s*$/.exec(value)?.[1] : undefined;
  if (percent === undefined) refuse(`expected a share such as "25%", but got ${quote(value)}.`);
  return between(Number(percent), 1, 100, (amount) => `${amount}%`) / 100;
}

const READERS: Readers<Manifest> = {
  name: (value) => (value === undefined ? refuse('is required.') : checkName(value)),
  version: (value) =>
    isVersion(value) ? value : refuse(`expected a version such as "1.0.0", but got ${quote(value)}.`),
  description: (value = '') => (typeof value === 'string' ? value : refuse('must be text.')),
  memory: (value = '256KiB') => between(parseSize(value), 64 * KiB, PI.heap, formatSize),
  turn: (value = '100ms') => between(parseDuration(value), 1, 60_000, formatDuration),
  cpu: (value = '100%') => parseShare(value),
  grants: (value = []) => listOf(value, 'send:ops@gateway', checkGrant),
  accept: (value = [ACCEPT_OPERATORS, ACCEPT_LOCAL]) => listOf(value, ACCEPT_OPERATORS, checkAccepted),
  profiles: (value = PROFILE_NAMES) => {
    const profiles = listOf(value, 'pi', checkProfile);
    return profiles.length > 0
      ? profiles
      : refuse('is empty, so the agent could run nowhere. Leave it out to allow all.');
  },
  config: (value = {}) => (isObject(value) ? value : refuse('must be an object.')),
  services: (value = []) => parseServices(value),
  travel: (value = {}) => parseLimits(value),
};

export function parseManifest(fields: unknown): Manifest {
  if (!isObject(fields)) refuse('expected an object with at least "name" and "version".');
  return readFields(fields, READERS);
}
