import { type Position, SEVERITIES, type Severity } from '../../../runtime/reports/report.ts';
import type { Group } from './block.ts';
import type { Catch } from './sieve.ts';

export type Bounds = [west: number, south: number, east: number, north: number];

/** One report on a map, or several that are close together. */
export interface Marker extends Position {
  readonly count: number;
  readonly unacknowledged: number;
  /** These three are of its gravest report, and of the newest among those. */
  readonly number: number;
  readonly kind: string;
  readonly severity: Severity;
  readonly bounds: Bounds;
}

export interface MapOfReports {
  readonly markers: readonly Marker[];
  readonly bounds: Bounds | null;
}

/** Shows each matching block to `visit`, with the number of the report in its first slot. */
type Tour = (visit: (caught: Catch, first: number) => void) => Promise<void>;

/**
 * No more than `most` markers, which between them stand for every report that has a position. If there are too many
 * for one each, a second tour sorts them into a grid over the bounds that the first has found.
 */
export async function mapOf(tour: Tour, most: number): Promise<MapOfReports> {
  const gather = (clusterAt: (lat: number, lon: number) => Cluster): Promise<void> =>
    tour(({ columns, slots }, first) => {
      const gravities = columns.groups.map(({ severity }) => SEVERITIES.indexOf(severity));
      for (const slot of slots) {
        const lat = columns.lat[slot] as number;
        const lon = columns.lon[slot] as number;
        const place = columns.group[slot] as number;
        if (Number.isNaN(lat)) continue;
        clusterAt(lat, lon).add(first + slot, lat, lon, columns.groups[place] as Group, gravities[place] as number);
      }
    });

  const singles: Cluster[] = [];
  const surplus = new Cluster();
  await gather(() => (singles.length < most ? (singles[singles.push(new Cluster()) - 1] as Cluster) : surplus));
  if (singles.length === 0) return { markers: [], bounds: null };
  const bounds = boundsOf([...singles, surplus]);
  if (surplus.count === 0) return { markers: singles.map(({ marker }) => marker), bounds };

  const [west, south, east, north] = bounds;
  const across = Math.floor(Math.sqrt(most));
  const side = Math.max(east - west, north - south) / across || 1;
  // A correction may have moved a report out of the bounds since.
  const step = (degrees: number): number => Math.max(0, Math.min(across - 1, Math.floor(degrees / side)));
  const cells = Array.from({ length: across ** 2 }, () => new Cluster());
  await gather((lat, lon) => cells[step(lat - south) * across + step(lon - west)] as Cluster);
  return { markers: cells.filter(({ count }) => count > 0).map(({ marker }) => marker), bounds };
}

const boundsOf = (clusters: readonly Cluster[]): Bounds => [
  Math.min(...clusters.map(({ west }) => west)),
  Math.min(...clusters.map(({ south }) => south)),
  Math.max(...clusters.map(({ east }) => east)),
  Math.max(...clusters.map(({ north }) => north)),
];

class Cluster {
  count = 0;
  unacknowledged = 0;
  latSum = 0;
  lonSum = 0;
  west = 180;
  south = 90;
  east = -180;
  north = -90;
  /** Of its gravest report. */
  number = 0;
  gravity = -1;
  group: Group | undefined;

  /** Reports come oldest first. */
  add(number: number, lat: number, lon: number, group: Group, gravity: number): void {
    this.count++;
    if (!group.isAcknowledged) this.unacknowledged++;
    this.latSum += lat;
    this.lonSum += lon;
    if (lon < this.west) this.west = lon;
    if (lat < this.south) this.south = lat;
    if (lon > this.east) this.east = lon;
    if (lat > this.north) this.north = lat;
    if (gravity < this.gravity) return;
    this.number = number;
    this.gravity = gravity;
    this.group = group;
  }

  get marker(): Marker {
    const { count, unacknowledged, number, west, south, east, north } = this;
    const { kind, severity } = this.group as Group;
    const [lat, lon] = [this.latSum / count, this.lonSum / count];
    return { lat, lon, count, unacknowledged, number, kind, severity, bounds: [west, south, east, north] };
  }
}
