import { type Caller, isLimited } from '../../../../runtime/node/api/caller.ts';
import { metresBetween } from '../../../../runtime/sdk/distance.ts';
import { fold } from '../../../core/api/search-words.ts';
import { eastward } from '../../maps/extent.ts';
import type { Filter } from '../filter.ts';
import type { Block, Columns, Group, Outline } from './block.ts';
import { TextSearch } from './text-search.ts';

/** The reports of one block that match. */
export interface Matches {
  readonly columns: Columns;
  readonly slots: readonly number[];
}

type PlaceTest = (lat: number, lon: number) => boolean;

/** A slight underestimate, so that nothing near is ruled out. */
const METRES_A_DEGREE = 111_000;

/** Finds the reports that match a filter and that the caller may see. */
export class ReportMatcher {
  readonly #since: number;
  readonly #until: number;
  readonly #kinds: readonly string[] | undefined;
  readonly #text: TextSearch | undefined;
  readonly #isInPlace: PlaceTest | undefined;
  readonly #devices: Map<string, boolean> | undefined;

  constructor(
    private readonly filter: Filter,
    private readonly caller: Caller,
  ) {
    this.#since = filter.since ?? Number.NEGATIVE_INFINITY;
    this.#until = filter.until ?? Number.POSITIVE_INFINITY;
    this.#kinds = filter.kind?.map(fold);
    this.#text = TextSearch.of(filter.text);
    this.#isInPlace = placeTestOf(filter);
    this.#devices = filter.device || isLimited(caller) ? new Map() : undefined;
  }

  /** The groups that match, or undefined if the outline alone cannot tell. */
  groupsIn({ groups, earliest, latest }: Outline): Group[] | undefined {
    const passing = latest < this.#since || earliest >= this.#until ? [] : groups.filter(this.#passes);
    const isAllInTime = earliest >= this.#since && latest < this.#until;
    const isEnough = isAllInTime && !this.filter.numbers && !this.#text && !this.#isInPlace && !this.#devices;
    return isEnough || passing.length === 0 ? passing : undefined;
  }

  /** @param numberAt gives the number of the report in a slot */
  async matchesIn(block: Block, numberAt: (slot: number) => number): Promise<Matches | undefined> {
    if (this.groupsIn(await block.outline())?.length === 0) return undefined;
    const hasText = await this.#text?.testOf(block, numberAt);
    if (this.#text && !hasText) return undefined;
    const { numbers } = this.filter;
    const columns = await block.columns();
    let slots = this.#slotsIn(columns);
    if (numbers) slots = slots.filter((slot) => numbers.includes(numberAt(slot)));
    if (hasText) slots = slots.filter(hasText);
    if (this.#devices && slots.length > 0) {
      const devices = (await block.text('devices')).split('\n');
      slots = slots.filter((slot) => this.#isFrom(devices[slot] ?? ''));
    }
    return { columns, slots };
  }

  #slotsIn({ groups, group, observedAt, lat, lon }: Columns): number[] {
    const [since, until, isInPlace] = [this.#since, this.#until, this.#isInPlace];
    const passes = groups.map(this.#passes);
    const slots: number[] = [];
    for (let slot = 0; slot < group.length; slot++) {
      const time = observedAt[slot] as number;
      if (!passes[group[slot] as number] || time < since || time >= until) continue;
      if (!isInPlace || isInPlace(lat[slot] as number, lon[slot] as number)) slots.push(slot);
    }
    return slots;
  }

  readonly #passes = (group: Group): boolean => {
    const { severity, acknowledged } = this.filter;
    return (
      (!this.#kinds || this.#kinds.includes(fold(group.kind))) &&
      (!severity || severity.includes(group.severity)) &&
      (!acknowledged || (acknowledged === 'true') === group.isAcknowledged)
    );
  };

  readonly #isFrom = (device: string): boolean => {
    if (this.filter.device?.includes(device) === false) return false;
    let isReached = this.#devices?.get(device);
    if (isReached === undefined) {
      isReached = this.caller.reaches(device);
      this.#devices?.set(device, isReached);
    }
    return isReached;
  };
}

/** NaN, which stands for no position, is in no box or circle. */
function placeTestOf({ bbox, near, located }: Filter): PlaceTest | undefined {
  const isLocated: PlaceTest | undefined = located && ((lat) => Number.isNaN(lat) === (located === 'false'));
  const tests = [bbox && boxTestOf(bbox), near && circleTestOf(near), isLocated].filter((test) => test !== undefined);
  return tests.length > 1 ? (lat, lon) => tests.every((test) => test(lat, lon)) : tests[0];
}

/** A map that has been panned round the world gives longitudes past 180, so they are compared as angles. */
function boxTestOf({ west, south, east, north }: NonNullable<Filter['bbox']>): PlaceTest {
  const width = east - west >= 360 ? 360 : eastward(west, east);
  return (lat, lon) => lat >= south && lat <= north && eastward(west, lon) <= width;
}

function circleTestOf(circle: NonNullable<Filter['near']>): PlaceTest {
  const degrees = circle.metres / METRES_A_DEGREE;
  return (lat, lon) => Math.abs(lat - circle.lat) <= degrees && metresBetween({ lat, lon }, circle) <= circle.metres;
}
