import { GATEWAY } from '../../../runtime/acl/address.ts';
import { MidgeError, quote, within } from '../../../runtime/base/errors.ts';
import { parseDuration } from '../../../runtime/base/units.ts';
import type { Labels } from '../../../runtime/node/api/caller.ts';

/** Devices by name, or by having all of some labels. With neither, it is every device. */
export type Selector = { readonly names: readonly string[]; readonly labels: Labels };

export interface Labelled {
  readonly name: string;
  readonly labels: Labels;
}

const MOST_LABELS = 32;
const KEY = /^[a-z][\w.-]{0,62}$/i;
const VALUE = /^[\p{L}\p{N}][\p{L}\p{N}\p{M}_.-]{0,62}$/u;

const SILENCE = 'silent-after';

/** How long a device with these labels may be out of touch before it raises an alert, if they say. */
export function silenceIn(labels: Labels): number | undefined {
  const text = labels[SILENCE];
  if (text === undefined) return undefined;
  if (text === 'never') return Number.POSITIVE_INFINITY;
  return Math.max(
    1000,
    within(`"${SILENCE}" is a time, or never`, () => parseDuration(text)),
  );
}

/** Reads `k=v` pairs, any of which may itself be several with commas between. */
export function parseLabels(pairs: readonly string[]): Labels {
  const labels: Record<string, string> = {};
  for (const pair of pairs.flatMap((text) => text.split(','))) {
    const [key = '', value = '', ...rest] = pair.split('=').map((part) => part.trim().normalize());
    if (rest.length > 0 || !KEY.test(key) || !VALUE.test(value)) {
      const isRestOfList = !pair.includes('=') && Object.keys(labels).length > 0;
      const remedy = isRestOfList
        ? 'For a list in one label, use dots: visitors=a.b.'
        : 'Use letters, digits, ".", "-" and "_".';
      throw new MidgeError('bad-input', `${quote(pair)} is not a label such as site=north. ${remedy}`);
    }
    if (Object.hasOwn(labels, key) && labels[key] !== value) {
      throw new MidgeError('bad-input', `a device has one value for "${key}", and two are given.`);
    }
    labels[key] = value;
  }
  silenceIn(labels);
  return checkCount(labels);
}

export function checkCount(labels: Labels): Labels {
  if (Object.keys(labels).length <= MOST_LABELS) return labels;
  throw new MidgeError('too-large', `a device may have ${MOST_LABELS} labels.`);
}

/** Reads `all`, `NAME[,NAME]` or `k=v[,k=v]`. */
export function parseSelector(text: string): Selector {
  if (text.includes('=')) return { names: [], labels: parseLabels([text]) };
  return { names: text.trim() === 'all' ? [] : [...new Set(text.split(',').map((name) => name.trim()))], labels: {} };
}

/** Narrows a selector to the devices that a caller may touch. */
export function narrowed({ names, labels }: Selector, scope: Labels): Selector {
  const clash = Object.keys(scope).find((key) => Object.hasOwn(labels, key) && labels[key] !== scope[key]);
  if (clash) throw new MidgeError('denied', `this token is for devices labelled ${clash}=${scope[clash]}.`);
  return { names, labels: { ...labels, ...scope } };
}

export const hasAll = (labels: Labels, wanted: Labels): boolean =>
  Object.entries(wanted).every(([key, value]) => labels[key] === value);

/** The gateway is a node too, but only its own name selects it. */
export function selects({ names, labels }: Selector, node: Labelled): boolean {
  return (names.length > 0 ? names.includes(node.name) : node.name !== GATEWAY) && hasAll(node.labels, labels);
}

/** Whether `wide` selects all that `narrow` ever could. */
export function covers(wide: Selector, narrow: Selector): boolean {
  const hasNames =
    wide.names.length === 0
      ? !narrow.names.includes(GATEWAY)
      : narrow.names.length > 0 && narrow.names.every((name) => wide.names.includes(name));
  return hasNames && hasAll(narrow.labels, wide.labels);
}
