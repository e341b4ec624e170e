import { type Caller, isLimited } from '../../../runtime/node/caller.ts';
import { metresBetween } from '../../../runtime/reports/distance.ts';
import type { Filter } from '../filter.ts';
import type { Block, Columns, Group, Outline } from './block.ts';
import { fold } from './facts.ts';

/** The reports of one block that pass. */
export interface Catch {
  readonly columns: Columns;
  readonly slots: readonly number[];
}

type PlaceTest = (lat: number, lon: number) => boolean;

/** A little less than the truth, so that nothing near is ruled out. */
const METRES_A_DEGREE = 111_000;

/** Lets through the reports that match a filter, of those that a caller may see. */
export class Sieve {
  readonly #since: number;
  readonly #until: number;
  readonly #words: readonly string[] | null;
  readonly #isInPlace: PlaceTest | undefined;
  readonly #devices: Map<string, boolean> | undefined;

  constructor(
    private readonly filter: Filter,
    private readonly caller: Caller,
  ) {
    this.#since = filter.since ?? Number.NEGATIVE_INFINITY;
    this.#until = filter.until ?? Number.POSITIVE_INFINITY;
    this.#words = fold(filter.text ?? '').match(/\S+/g);
    this.#isInPlace = placeTestOf(filter);
    this.#devices = filter.device || isLimited(caller) ? new Map() : undefined;
  }

  /** The groups that pass, if a block's outline is enough to say that just those do. */
  groupsIn({ groups, earliest, latest }: Outline): Group[] | undefined {
    const passing = latest < this.#since || earliest >= this.#until ? [] : groups.filter(this.#passes);
    const isAllInTime = earliest >= this.#since && latest < this.#until;
    const isEnough = isAllInTime && !this.#words && !this.#isInPlace && !this.#devices;
    return isEnough || passing.length === 0 ? passing : undefined;
  }

  async catchIn(block: Block): Promise<Catch | undefined> {
    if (this.groupsIn(await block.outline())?.length === 0) return undefined;
    const words = this.#words ?? [];
    const hasWords = (text: string): boolean => words.every((word) => text.includes(word));
    const text = words.length > 0 ? await block.text('words') : '';
    if (!hasWords(text)) return undefined;
    const columns = await block.columns();
    let slots = this.#slotsIn(columns);
    const narrow = (lines: readonly string[], test: (line: string) => boolean): number[] =>
      slots.filter((slot) => test(lines[slot] ?? ''));
    if (words.length > 0) slots = narrow(text.split('\n'), hasWords);
    if (this.#devices && slots.length > 0) slots = narrow((await block.text('devices')).split('\n'), this.#isFrom);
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
    const { kind, severity, acknowledged } = this.filter;
    return (
      (!kind || kind.includes(group.kind)) &&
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

/** NaN, which stands for no position, fails each test. */
function placeTestOf({ bbox, near }: Filter): PlaceTest | undefined {
  const [isInBox, isNear] = [bbox && boxTestOf(bbox), near && circleTestOf(near)];
  return isInBox && isNear ? (lat, lon) => isInBox(lat, lon) && isNear(lat, lon) : (isInBox ?? isNear);
}

/** A map that has been panned round the world gives longitudes past 180, so they are compared as angles. */
function boxTestOf({ west, south, east, north }: NonNullable<Filter['bbox']>): PlaceTest {
  const eastward = (to: number): number => to - west - 360 * Math.floor((to - west) / 360);
  const width = east - west >= 360 ? 360 : eastward(east);
  return (lat, lon) => lat >= south && lat <= north && eastward(lon) <= width;
}

function circleTestOf(circle: NonNullable<Filter['near']>): PlaceTest {
  const degrees = circle.metres / METRES_A_DEGREE;
  return (lat, lon) => Math.abs(lat - circle.lat) <= degrees && metresBetween({ lat, lon }, circle) <= circle.metres;
}
