/** As in RFC 7946, section 5: `west` is greater than `east` if they lie across the 180th meridian. */
export type Bounds = [west: number, south: number, east: number, north: number];

/** How far it is from one longitude to another, going east: from 0 up to 360 degrees. */
export const eastward = (from: number, to: number): number => to - from - 360 * Math.floor((to - from) / 360);

export const widthOf = ([west, , east]: Bounds): number => east - west + (east < west ? 360 : 0);

/** The copy of a longitude that is nearest to another, on a map that repeats the world. */
export const nearest = (lon: number, to: number): number => lon + 360 * Math.round((to - lon) / 360);

/** From -180 to 180. */
export const wrapped = (lon: number): number => (Math.abs(lon) <= 180 ? lon : nearest(lon, 0));

/** Finds the narrowest bounds around some places, which leave out the widest stretch of longitudes that has none. */
export class Extent {
  #south = 90;
  #north = -90;
  /** The least and the greatest longitude that have been seen within each degree. */
  readonly #least = new Float64Array(360).fill(Number.POSITIVE_INFINITY);
  readonly #greatest = new Float64Array(360).fill(Number.NEGATIVE_INFINITY);

  /** @param lon from -180 to 180 */
  add(lat: number, lon: number): void {
    const degree = Math.min(359, Math.floor(lon + 180));
    if (lon < (this.#least[degree] as number)) this.#least[degree] = lon;
    if (lon > (this.#greatest[degree] as number)) this.#greatest[degree] = lon;
    if (lat < this.#south) this.#south = lat;
    if (lat > this.#north) this.#north = lat;
  }

  addBounds(bounds: Bounds): void {
    const [west, south, east, north] = bounds;
    for (let lon = west; lon < west + widthOf(bounds); lon++) this.add(south, wrapped(lon));
    this.add(south, wrapped(east));
    this.add(north, wrapped(east));
  }

  /** Null, while it has no place. */
  get bounds(): Bounds | null {
    const [starts, ends] = [this.#least.filter(Number.isFinite), this.#greatest.filter(Number.isFinite)];
    if (starts.length === 0) return null;
    const endBefore = (place: number): number => ends.at(place - 1) as number;
    const gaps = starts.map((start, place) => start - endBefore(place) + (place === 0 ? 360 : 0));
    const widest = gaps.indexOf(Math.max(...gaps));
    return [starts[widest] as number, this.#south, endBefore(widest), this.#north];
  }
}
