import { forward, inverse, toPoint } from 'mgrs';
import { decode } from 'pluscodes';
import { refuse } from '../../base/errors.ts';
import type { Position } from '../../sdk/types.ts';

/* MGRS references and plus codes, in lower case. Each names a small area, and is read as the middle of it. */

const MGRS = /^(\d\d?) ?([a-z]) ?([a-z]{2}) ?(\d*)(?: (\d+))?$/;
/** Zones 1 to 60, and no I or O. The bands at the poles have another grid. */
const MGRS_SQUARE = /^(0?[1-9]|[1-5]\d|60)[c-hj-np-x][a-hj-np-z][a-hj-np-v]$/;

const PLUS_DIGIT = '[2-9cfghjmpqrvwx]';
const PLUS_CODE = new RegExp(`^((?:${PLUS_DIGIT}{2}){2,4}0*\\+${PLUS_DIGIT}*)(?:$|[ ,])`);
/** The first two digits go no further than latitude 90 and longitude 180. */
const WHOLE_PLUS_CODE = new RegExp(`^[2-9c][2-9cfghjmpqrv]${PLUS_DIGIT}{6}\\+`);

/** @returns nothing for text that is of neither kind */
export const readGridReference = (text: string): Position | undefined => readMgrs(text) ?? readPlusCode(text);

function readMgrs(text: string): Position | undefined {
  const [, zone, band, square, first = '', second = ''] = MGRS.exec(text) ?? [];
  if (!zone) return undefined;
  const digits = first + second;
  if (!/^(\d\d){2,5}$/.test(digits) || (second && second.length !== first.length)) {
    refuse('MGRS needs 2 to 5 digits east, and as many north, such as 29S MC 8783 8582.');
  }
  // `29S MC 8783` is as likely the start of `29S MC 8783 8582` as a square of one kilometre.
  if (/[a-z] \d{4}$/.test(text)) {
    refuse(`Is the northing missing? If not, type ${first.slice(0, 2)} ${first.slice(2)} after the letters.`);
  }
  const reference = `${zone}${band}${square}${digits}`;
  if (!MGRS_SQUARE.test(`${zone}${band}${square}`) || !liesIn(reference, `${Number(zone)}${band}`)) {
    refuse('There is no such MGRS square. Check the zone and the letters.');
  }
  const [lon, lat] = toPoint(reference);
  return { lat, lon };
}

/** With one wrong letter, the library would give a place that is hundreds of kilometres outside the zone. */
function liesIn(reference: string, gridZone: string): boolean {
  const [west, south, east, north] = inverse(reference);
  const isInside = (lon: number, lat: number): boolean =>
    Math.abs(lon) <= 180 &&
    lat >= -80 &&
    lat <= 84 &&
    forward([lon, lat]).toLowerCase().replace(/^0/, '').startsWith(gridZone);
  return [west, east].some((lon) => isInside(lon, south) || isInside(lon, north));
}

function readPlusCode(text: string): Position | undefined {
  const [, code] = PLUS_CODE.exec(text) ?? [];
  if (!code) return undefined;
  // The library would take a short code for a whole one, on another continent.
  const area = WHOLE_PLUS_CODE.test(code) && decode(code.toUpperCase());
  if (!area) refuse('Type the whole plus code, with 8 characters before the +, such as 8CCGPVC6+22.');
  return { lat: area.latitude, lon: area.longitude };
}
