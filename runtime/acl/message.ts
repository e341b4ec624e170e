import { MidgeError, quote, suggest } from '../base/errors.ts';
import { isObject, type Value } from '../encoding/value.ts';
import { isAddress } from './address.ts';

/** FIPA SC00037. The order is that of SC00069, and gives each its number in CBOR. */
export const PERFORMATIVES = [
  'accept-proposal',
  'agree',
  'cancel',
  'cfp',
  'confirm',
  'disconfirm',
  'failure',
  'inform',
  'inform-if',
  'inform-ref',
  'not-understood',
  'propagate',
  'propose',
  'proxy',
  'query-if',
  'query-ref',
  'refuse',
  'reject-proposal',
  'request',
  'request-when',
  'request-whenever',
  'subscribe',
] as const;
export type Performative = (typeof PERFORMATIVES)[number];

/** Most pressing first. The position of each is also its lane. */
export const PRIORITIES = ['urgent', 'normal', 'bulk'] as const;
export type Priority = (typeof PRIORITIES)[number];

export interface Message<Content = Value> {
  performative: Performative;
  /** `name@node`. The host sets it. */
  sender: string;
  receivers: string[];
  content?: Content;
  /** Replies go here and not to the sender. */
  replyTo?: string[];
  conversationId?: string;
  replyWith?: string;
  inReplyTo?: string;
  /** ISO 8601 with a zone. After this moment the message is not handled, and its sender is told. */
  replyBy?: string;
  protocol?: string;
  ontology?: string;
  language?: string;
  encoding?: string;
  /** User-defined parameters. */
  params?: Record<string, Value>;
  /** Order holds within one priority. The default is `normal`. */
  priority?: Priority;
}

const MAX_RECEIVERS = 256;
const MAX_LABEL = 256;
const ISO_8601 = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

/** Says what is wrong with a field's value, if anything is. */
type Rule = (value: unknown) => string | undefined;

const oneOf =
  (choices: readonly string[]): Rule =>
  (value) =>
    choices.includes(value as string)
      ? undefined
      : `cannot be ${quote(value)}. ${suggest(typeof value === 'string' ? value : '', choices)}`;

const address: Rule = (value) => (isAddress(value) ? undefined : `needs name@node, not ${quote(value)}.`);

const addresses: Rule = (value) => {
  if (!Array.isArray(value) || value.length === 0) return 'must be a list of addresses, such as ["thermostat@pi-1"].';
  if (value.length > MAX_RECEIVERS) return `lists more than ${MAX_RECEIVERS} addresses.`;
  return value.every(isAddress) ? undefined : value.map(address).find(Boolean);
};

const label: Rule = (value) =>
  typeof value === 'string' && value.length <= MAX_LABEL ? undefined : `must be text of up to ${MAX_LABEL} characters.`;

export const MOMENT_EXAMPLE = '"2030-01-31T12:00:00Z"';

/** Whether it is a time in ISO 8601, with a zone. */
export function isMoment(value: unknown): boolean {
  const day = typeof value === 'string' && Number.isFinite(Date.parse(value)) && ISO_8601.exec(value)?.[1];
  // Date.parse lets 30 February roll over into March.
  return Boolean(day && new Date(day).toISOString().startsWith(day));
}

const moment: Rule = (value) =>
  isMoment(value) ? undefined : `must be a time with a zone, such as ${MOMENT_EXAMPLE}, not ${quote(value)}.`;

const RULES = new Map<string, Rule>(
  Object.entries({
    performative: oneOf(PERFORMATIVES),
    sender: address,
    receivers: addresses,
    content: () => undefined,
    replyTo: addresses,
    conversationId: label,
    replyWith: label,
    inReplyTo: label,
    replyBy: moment,
    protocol: label,
    ontology: label,
    language: label,
    encoding: label,
    params: (value) => (isObject(value) ? undefined : 'must be an object.'),
    priority: oneOf(PRIORITIES),
  } satisfies Record<keyof Message, Rule>),
);
const REQUIRED = ['performative', 'sender', 'receivers'] as const;

/** Checks the fields of a message whose values are already known to be data. */
export function checkMessage(fields: unknown): Message {
  if (!isObject(fields)) throw new MidgeError('bad-input', 'a message must be an object.');
  for (const field in fields) {
    const rule = RULES.get(field);
    if (!rule) {
      throw new MidgeError('bad-input', `unknown field ${quote(field)}. ${suggest(field, [...RULES.keys()])}`);
    }
    const problem = rule(fields[field]);
    if (problem) throw new MidgeError('bad-input', `"${field}" ${problem}`);
  }
  for (const field of REQUIRED) {
    if (fields[field] === undefined) throw new MidgeError('bad-input', `a message needs "${field}".`);
  }
  return fields as unknown as Message;
}

export function laneOf({ priority }: Pick<Message, 'priority'>): number {
  return PRIORITIES.indexOf(priority ?? 'normal');
}
