import { refuse } from '../../base/errors.ts';
import type { Position } from '../../sdk/types.ts';
import { readGridReference } from './grid-reference.ts';
import { plainly } from './keyboard.ts';
import { positionInLink } from './map-link.ts';
import { decimal } from './number.ts';

const EXAMPLE = 'Type latitude and longitude, such as 38.72 -9.14 or 38 43.2N 9 8.4W.';
/** Seven decimal places are about a centimetre. */
const PRECISION = 1e7;
const MOST_TOKENS = 20;

const TOKEN = /\d+(?:\.\d+)?(?: ?[°'"])?|\S/g;
const AMOUNT = String.raw`(\d+(?:\.\d+)?)`;
const ANGLE = new RegExp(
  `^(?:([nsew]) )?(?:([+-]) )?${AMOUNT}(?: ?°)?(?: ${AMOUNT}(?: ?')?(?: ${AMOUNT}(?: ?")?)?)?(?: ([nsew]))?$`,
);

interface Angle {
  readonly hemisphere: string | undefined;
  readonly sign: string | undefined;
  /** Degrees, then perhaps minutes and seconds. */
  readonly parts: readonly number[];
}

/** Reads latitude and longitude, a link to a map, an MGRS reference or a plus code. */
export function readLocation(typed: string): Position {
  const plain = plainly(typed);
  const text = positionInLink(plain) ?? plain;
  const { lat, lon } = readGridReference(text) ?? readAngles(withDecimalPoints(withoutWords(text)));
  return { lat: rounded(lat), lon: rounded(lon) };
}

/** Decimal degrees, or degrees with minutes and seconds, with signs or hemisphere letters. */
function readAngles(text: string): Position {
  if (/(?<![a-z])o(?![a-z])/.test(text)) refuse('"O" is east in some languages and west in others. Type E or W.');
  const tokens = withoutHyphens(text).match(TOKEN) ?? [];
  const [pair, another] = waysToSplit(tokens);
  // `38 43` is a position, but with a letter or a degree sign it is one angle.
  const half = angleFrom(tokens);
  if (half && (!pair || !/^[\d .+-]*$/.test(text) || /^\d+-/.test(text))) {
    refuse(`The ${isLongitude(half) ? 'latitude' : 'longitude'} is missing. ${EXAMPLE}`);
  }
  if (!pair) refuse(EXAMPLE);
  if (half && /^-?\d+ [0-5]?\d\.\d+$/.test(text)) {
    refuse('Is that degrees and minutes? Add the longitude, or else put ";" between the halves.');
  }
  if (another) refuse('It is not clear where latitude ends. Put ";" after it.');
  const [lat, lon] = isLongitude(pair[0]) || isLatitude(pair[1]) ? [pair[1], pair[0]] : pair;
  const isSideLeftOut = pair.some(({ hemisphere }) => hemisphere) && pair.some((one) => !one.hemisphere && !one.sign);
  if (isLongitude(lat) || isLatitude(lon) || isSideLeftOut) refuse('One half needs N or S, and the other E or W.');
  return { lat: degreesOf(lat), lon: degreesOf(lon) };
}

export function writeLocation({ lat, lon }: Position): string {
  return `${decimal(Math.abs(lat))}${lat < 0 ? 'S' : 'N'} ${decimal(Math.abs(lon))}${lon < 0 ? 'W' : 'E'}`;
}

const withoutWords = (text: string): string =>
  text
    .replace(/^\(|\)?\.?$/g, '')
    .replace(/^lat(?:itude)?[ :=]+(.*?)(?:lng|lon(?:g|gitude)?)[ :=]+/, '$1')
    .replace(/(?<![a-z])(north|south|east|west)(?![a-z])/g, (word) => word.charAt(0));

/** At sea and in the air, `13-18.07N` is degrees and minutes. Where there are no letters, a hyphen may be a sign. */
function withoutHyphens(text: string): string {
  const isSeparator = /[nsew]/.test(text) || /^\d+-[\d.]+$/.test(text);
  if (!isSeparator && /^-?\d+-\d|[\d°] - \d/.test(text))
    refuse('A hyphen here could be a minus. Add N or S, and E or W.');
  return isSeparator ? text.replace(/(?<=\d)[-:](?=\d)/g, ' ') : text;
}

/** A comma between digits is a decimal mark, unless points are doing that job. */
function withDecimalPoints(text: string): string {
  if (text.includes('.')) return text;
  if (/^[+-]?\d+,\d+(,\d+)?$/.test(text)) {
    refuse('A comma here could be a decimal mark or part the two halves. Put a space between them.');
  }
  return text.replace(/(\d+)[,٫](\d+)/g, '$1.$2');
}

function waysToSplit(tokens: readonly string[]): [Angle, Angle][] {
  if (tokens.length > MOST_TOKENS) return [];
  return tokens.flatMap((token, index): [Angle, Angle][] => {
    const first = angleFrom(tokens.slice(0, index));
    const second = angleFrom(tokens.slice(/[,;/]/.test(token) ? index + 1 : index));
    if (!first || !second) return [];
    // Without letters, halves of unequal length are more likely a slip than a position.
    const isBalanced = first.parts.length === second.parts.length || (first.hemisphere && second.hemisphere);
    return isBalanced ? [[first, second]] : [];
  });
}

function angleFrom(tokens: readonly string[]): Angle | undefined {
  const [, before, sign, degrees, minutes, seconds, after] = ANGLE.exec(tokens.join(' ')) ?? [];
  const parts = [degrees, minutes, seconds].filter((part) => part !== undefined);
  if (!degrees || (before && after) || parts.slice(0, -1).some((part) => part.includes('.'))) return undefined;
  return { hemisphere: before ?? after, sign, parts: parts.map(Number) };
}

function degreesOf({ hemisphere, sign, parts: [degrees = 0, minutes = 0, seconds = 0] }: Angle): number {
  if (hemisphere && sign) refuse(`"${sign}" and "${hemisphere.toUpperCase()}" both give a side. Keep one of them.`);
  if (minutes >= 60 || seconds >= 60) refuse('Minutes and seconds must be under 60.');
  const size = degrees + minutes / 60 + seconds / 3600;
  return sign === '-' || hemisphere === 's' || hemisphere === 'w' ? 0 - size : size;
}

// Adding zero turns negative zero into zero.
const rounded = (degrees: number): number => Math.round(degrees * PRECISION) / PRECISION + 0;
const isLatitude = ({ hemisphere }: Angle): boolean => hemisphere === 'n' || hemisphere === 's';
const isLongitude = ({ hemisphere }: Angle): boolean => hemisphere === 'e' || hemisphere === 'w';
