import { type Driver, role } from './kit/driver.ts';
import { PORT_SETTINGS, tap } from './serial-peripheral.ts';
import { offer, parseNumber } from './text-values.ts';

/** Degrees on WGS 84, metres above sea level, metres a second, and degrees from true north. */
export interface Fix {
  readonly lat: number;
  readonly lon: number;
  readonly altitude?: number;
  readonly satellites?: number;
  readonly speed?: number;
  readonly course?: number;
}

const METRES_A_SECOND_IN_A_KNOT = 1852 / 3600;
/** How many fields each sentence has in its oldest form. */
const FIELDS = { GGA: 14, RMC: 11, GLL: 4 };
/** Garmin's PGRMC is not an RMC. */
const SENTENCE = /\$([^P$].(GGA|RMC|GLL),[^$*]*)(?:\*([0-9A-Fa-f]{2}))?$/;
const NO_FIX = 'it has no fix. Give it a view of the sky';

/** A GPS receiver. */
export const nmea: Driver = {
  input: role({
    settings: PORT_SETTINGS,
    defaults: { stale: '10s' },
    open(settings, wire) {
      const receiver = new Receiver();
      return tap(settings, wire, (line) => offer(wire, line, () => receiver.read(line)));
    },
    simulate: () => ({ read: () => circling(Date.now() / 100_000) }),
  }),
};

/** Puts NMEA 0183's GGA, RMC and GLL sentences together, from any constellation. */
export class Receiver {
  #height: Pick<Fix, 'altitude' | 'satellites'> = {};
  #motion: Pick<Fix, 'speed' | 'course'> = {};
  readonly #checksummed = new Set<string>();

  /** @returns undefined for noise and for other sentences */
  read(line: string): Fix | undefined {
    const [, body = '', type, checksum] = SENTENCE.exec(line) ?? [];
    if (!type) return undefined;
    const fields = body.split(',').slice(1);
    if (checksum) {
      if (Buffer.from(body).reduce((sum, byte) => sum ^ byte) !== Number.parseInt(checksum, 16)) return undefined;
      this.#checksummed.add(type);
    } else if (this.#checksummed.has(type) || fields.length < FIELDS[type as keyof typeof FIELDS]) {
      // Older receivers may leave the checksum out. From any other, this is a sentence that was cut short.
      return undefined;
    }
    if (type === 'GLL') return this.#readGll(fields);
    return type === 'GGA' ? this.#readGga(fields.slice(1)) : this.#readRmc(fields.slice(1));
  }

  #readGll(fields: readonly string[]): Fix {
    const [, status = 'A', mode = ''] = fields.slice(4);
    return fields[0] && isMeasured(status, mode) ? this.#fixAt(fields) : this.#lose();
  }

  #readGga(fields: readonly string[]): Fix {
    const [quality = '', satellites, , altitude] = fields.slice(4);
    // From 6 up, the position is dead-reckoned, typed in or simulated.
    if (!/^[1-5]$/.test(quality)) return this.#lose();
    this.#height = { altitude: given(altitude), satellites: given(satellites) };
    return this.#fixAt(fields);
  }

  #readRmc([status, ...fields]: readonly string[]): Fix {
    const [knots, course, , , , mode = ''] = fields.slice(4);
    if (!isMeasured(status, mode)) return this.#lose();
    const speed = given(knots);
    this.#motion = { speed: speed && rounded(speed * METRES_A_SECOND_IN_A_KNOT, 2), course: given(course) };
    return this.#fixAt(fields);
  }

  #fixAt([lat, northing, lon, easting]: readonly string[]): Fix {
    const position = { lat: degreesIn(lat, northing, 'NS', 90), lon: degreesIn(lon, easting, 'EW', 180) };
    return { ...position, ...this.#height, ...this.#motion };
  }

  #lose(): never {
    [this.#height, this.#motion] = [{}, {}];
    throw new Error(NO_FIX);
  }
}

/** In the other modes, the position is dead-reckoned, typed in, missing or simulated. */
const isMeasured = (status: string | undefined, mode: string): boolean => status === 'A' && !/[EMNS]/.test(mode);
const given = (field: string | undefined): number | undefined => (field ? parseNumber(field) : undefined);
const rounded = (amount: number, places: number): number => Number(amount.toFixed(places));

/** From degrees and minutes run together, as in 4807.038. */
function degreesIn(field = '', side = '', [positive, negative]: string, most: number): number {
  const [, whole, minutes] = /^(\d{2,3})([0-5]\d(?:\.\d+)?)$/.exec(field) ?? [];
  const degrees = rounded(Number(whole) + Number(minutes) / 60, 7);
  if (degrees <= most && (side === positive || side === negative)) return side === positive ? degrees : -degrees;
  throw new Error(`it gave "${field},${side}", which is not a position`);
}

/** Round and round a circle of about a hundred metres. */
function circling(angle: number): Fix {
  const [lat, lon] = [38.7223 + 0.001 * Math.sin(angle), -9.1393 + 0.001 * Math.cos(angle)];
  return { lat: rounded(lat, 7), lon: rounded(lon, 7), altitude: 56, satellites: 9, speed: 1 };
}
