import { MidgeError, quote, suggest } from '../../../runtime/base/errors.ts';
import { formatSize, KiB } from '../../../runtime/base/units.ts';
import { encodeCbor } from '../../../runtime/encoding/cbor.ts';
import { fromJson } from '../../../runtime/encoding/json.ts';
import { isObject, type Value, type ValueObject } from '../../../runtime/encoding/value.ts';

/** A config must fit one message together with the largest bundle. */
const LARGEST_CONFIG = 12 * KiB;

/** Refuses unknown keys, since a typo would silently leave the default in force. An app with no defaults takes any key. */
export function checkConfig(json: unknown, defaults: ValueObject): ValueObject {
  const config = fromJson(json, 'config');
  if (!isObject(config)) throw new MidgeError('bad-input', '"config" must be an object.');
  const known = Object.keys(defaults);
  const unknown = known.length > 0 ? Object.keys(config).find((key) => !known.includes(key)) : undefined;
  if (unknown !== undefined) {
    throw new MidgeError(
      'bad-input',
      `"config" in agent.json has no ${quote(unknown)} to override. ${suggest(unknown, known)}`,
    );
  }
  const quoted = known.find((key) => isQuoted(config[key], defaults[key]));
  if (quoted !== undefined) {
    throw new MidgeError(
      'bad-input',
      `${quote(quoted)} is text here, and a ${typeof defaults[quoted]} in agent.json. Take the quotes off.`,
    );
  }
  if (encodeCbor(config).length <= LARGEST_CONFIG) return config;
  throw new MidgeError('too-large', `the config is larger than the limit of ${formatSize(LARGEST_CONFIG)}.`);
}

/** `"false"` is true, and `"2" + 1` is 21. Other text may be a setting of its own, such as `"none"`. */
function isQuoted(given: Value | undefined, usual: Value | undefined): boolean {
  if (typeof given !== 'string') return false;
  return typeof usual === 'number'
    ? /^-?[\d.]+$/.test(given)
    : typeof usual === 'boolean' && /^(true|false)$/i.test(given);
}
