import { MiB } from '../base/units.ts';
import { type RandomBytes, utf8 } from '../encoding/bytes.ts';
import type { Answer, Syscall } from '../sdk/abi.ts';
import type { Arguments } from './arguments.ts';
import { Cost } from './meter.ts';

/** As in the Web Crypto API. */
const MAX_RANDOM_BYTES = 65_536;
/** Even at three bytes a character, the answer fits the engine's scratch space. */
const MAX_TEXT = 8 * MiB;
const NOT_ASCII = /[\x80-\uffff]/;

/** Answers the syscalls that have no effect on anything, and so also work while a bundle loads. */
export function callBuiltin(name: Syscall, args: Arguments, randomBytes: RandomBytes): Answer {
  if (name === 'encode') return [utf8(args.readText(0, MAX_TEXT))];
  if (name === 'decode') return [decode(args)];
  if (name !== 'random') return undefined;
  const length = args.read(0, 'the length', 1);
  if (typeof length === 'number' && length >= 0 && length <= MAX_RANDOM_BYTES) return [randomBytes(length >>> 0)];
  return { code: 'quota', message: `getRandomValues takes an array of up to ${MAX_RANDOM_BYTES} bytes.` };
}

function decode(args: Arguments): string | null {
  const bytes = args.read(0, 'the data', MAX_TEXT);
  const options = { fatal: !!args.readProperty(1, 'fatal', 1), ignoreBOM: !!args.readProperty(1, 'ignoreBOM', 1) };
  let text: string;
  try {
    text = new TextDecoder('utf-8', options).decode(bytes as Uint8Array);
  } catch {
    args.meter.charge(Cost.refusal);
    return null;
  }
  if (NOT_ASCII.test(text)) args.meter.charge(text.length * Cost.character);
  return text;
}
