import { type Driver, role } from '../io/driver.ts';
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
const NO_FIX = 'it has no fix. Give it a view of the sky';

/** A GPS receiver. */
export const nmea: Driver = {
  input: role({
    settings: PORT_SETTINGS,
    defaults: { stale: '10s' },
    open(settings, wire) {
      const receiver = new Receiver();
      return tap(settings, wire, (line) => offer(wire, () => receiver.read(line)));
    },
    simulate: () => ({ read: () => strolling(Date.now() / 100_000) }),
  }),
};

/** Puts NMEA 0183's GGA and RMC sentences together, from any constellation. */
export class Receiver {
  #height: Pick<Fix, 'altitude' | 'satellites'> = {};
  #motion: Pick<Fix, 'speed' | 'course'> = {};

  /** @returns nothing for noise and for other sentences */
  read(line: string): Fix | undefined {
    const [, body = '', checksum = ''] = /\$([^$*]+)\*([0-9A-F]{2})$/i.exec(line) ?? [];
    if (Buffer.from(body).reduce((sum, byte) => sum ^ byte, 0) !== Number.parseInt(checksum, 16)) return undefined;
    const [address = '', , ...fields] = body.split(',');
    // Garmin's PGRMC is not an RMC.
    if (/^[^P].GGA$/.test(address)) return this.#readGga(fields);
    return /^[^P].RMC$/.test(address) ? this.#readRmc(fields) : undefined;
  }

  #readGga(fields: readonly string[]): Fix {
    const [quality = '', satellites, , altitude] = fields.slice(4);
    // From 6 up, the position is reckoned, typed in or simulated.
    if (!/^[1-5]$/.test(quality)) return this.#lose();
    this.#height = { altitude: given(altitude), satellites: given(satellites) };
    return this.#fixAt(fields);
  }

  #readRmc([status, ...fields]: readonly string[]): Fix {
    const [knots, course, , , , mode = ''] = fields.slice(4);
    if (status !== 'A' || /[EMNS]/.test(mode)) return this.#lose();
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
function strolling(angle: number): Fix {
  const [lat, lon] = [38.7223 + 0.001 * Math.sin(angle), -9.1393 + 0.001 * Math.cos(angle)];
  return { lat: rounded(lat, 7), lon: rounded(lon, 7), altitude: 56, satellites: 9, speed: 1 };
}
