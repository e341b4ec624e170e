import { type Position, SEVERITIES, type Severity } from '../../../../runtime/features/reports/report.ts';
import { type Bounds, Extent, nearest, widthOf, wrapped } from '../../maps/extent.ts';
import type { Group } from './block.ts';
import type { Matches } from './matcher.ts';

/** One report on a map, or several that are close together. */
export interface Marker extends Position {
  readonly count: number;
  readonly unacknowledged: number;
  /** These three are of its most severe report, and of the newest among those. */
  readonly number: number;
  readonly kind: string;
  readonly severity: Severity;
  readonly bounds: Bounds;
}

export interface MapOfReports {
  readonly markers: readonly Marker[];
  readonly bounds: Bounds | null;
}

/** Calls `visit` with each block's matches, and the number of the report in its first slot. */
type Scan = (visit: (matches: Matches, first: number) => void) => Promise<void>;

/**
 * No more than `most` markers, which between them stand for every report that has a position. If there are too many
 * for one each, a second pass sorts them into a grid over the bounds that the first has found.
 */
export async function mapOf(scan: Scan, most: number): Promise<MapOfReports> {
  const visitEach = (visit: Cluster['add']): Promise<void> =>
    scan(({ columns, slots }, first) => {
      const ranks = columns.groups.map(({ severity }) => SEVERITIES.indexOf(severity));
      for (const slot of slots) {
        const lat = columns.lat[slot] as number;
        const place = columns.group[slot] as number;
        if (Number.isNaN(lat)) continue;
        visit(first + slot, lat, columns.lon[slot] as number, columns.groups[place] as Group, ranks[place] as number);
      }
    });

  const extent = new Extent();
  const singles: Cluster[] = [];
  await visitEach((number, lat, lon, group, rank) => {
    extent.add(lat, lon);
    if (singles.length <= most) singles[singles.push(new Cluster()) - 1]?.add(number, lat, lon, group, rank);
  });
  const { bounds } = extent;
  if (!bounds || singles.length <= most) return { markers: singles.map(({ marker }) => marker), bounds };

  const [west, south, , north] = bounds;
  const width = widthOf(bounds);
  const across = Math.floor(Math.sqrt(most));
  const side = Math.max(width, north - south) / across || 1;
  // A correction may have moved a report out of the bounds since.
  const step = (degrees: number): number => Math.max(0, Math.min(across - 1, Math.floor(degrees / side)));
  const cells = Array.from({ length: across ** 2 }, () => new Cluster());
  await visitEach((number, lat, lon, group, rank) => {
    const unbroken = nearest(lon, west + width / 2);
    cells[step(lat - south) * across + step(unbroken - west)]?.add(number, lat, unbroken, group, rank);
  });
  return { markers: cells.filter(({ count }) => count > 0).map(({ marker }) => marker), bounds };
}

/** Its longitudes run on past 180 degrees, so that their mean lies among them. */
class Cluster {
  count = 0;
  unacknowledged = 0;
  latSum = 0;
  lonSum = 0;
  west = Number.POSITIVE_INFINITY;
  south = 90;
  east = Number.NEGATIVE_INFINITY;
  north = -90;
  /** Of its most severe report. */
  number = 0;
  rank = -1;
  group: Group | undefined;

  /** Reports come oldest first. */
  add(number: number, lat: number, lon: number, group: Group, rank: number): void {
    this.count++;
    if (!group.isAcknowledged) this.unacknowledged++;
    this.latSum += lat;
    this.lonSum += lon;
    if (lon < this.west) this.west = lon;
    if (lat < this.south) this.south = lat;
    if (lon > this.east) this.east = lon;
    if (lat > this.north) this.north = lat;
    if (rank < this.rank) return;
    this.number = number;
    this.rank = rank;
    this.group = group;
  }

  get marker(): Marker {
    const { count, unacknowledged, number, west, south, east, north } = this;
    const { kind, severity } = this.group as Group;
    const [lat, lon] = [this.latSum / count, wrapped(this.lonSum / count)];
    return {
      lat,
      lon,
      count,
      unacknowledged,
      number,
      kind,
      severity,
      bounds: [wrapped(west), south, wrapped(east), north],
    };
  }
}
