import * as L from 'leaflet';
import type { TrackPoint, Unit } from '../../reports/units.ts';
import { get } from '../data/api.ts';
import { nearView } from './pins.ts';

interface Track {
  readonly line: L.Polyline;
  /** The unit's `points` when the line was last brought up to date. */
  points: number;
}

/** As many as the gateway keeps. */
const LONGEST = 1000;

/** A line behind each unit. A step is added to it; after a gap, it is read again. */
export class Tracks {
  readonly #tracks = new Map<string, Track>();
  readonly #renderer = L.svg({ pane: 'shadowPane' });

  constructor(private readonly map: L.Map) {}

  show(units: readonly Unit[]): void {
    const addresses = new Set(units.map(({ address }) => address));
    for (const [address, { line }] of this.#tracks)
      if (!addresses.has(address) && this.#tracks.delete(address)) line.remove();
    for (const { address, position, points } of units) {
      const track = this.#tracks.get(address) ?? this.#add(address);
      if (!position || points <= track.points) continue;
      const drawn = track.line.getLatLngs() as L.LatLng[];
      if (points === track.points + 1) track.line.setLatLngs([...drawn, nearView(this.map, position)].slice(-LONGEST));
      else void this.#read(address, track);
      track.points = points;
    }
  }

  #add(address: string): Track {
    const line = L.polyline([], { renderer: this.#renderer, className: 'track', interactive: false });
    const track = { line: line.addTo(this.map), points: 0 };
    this.#tracks.set(address, track);
    return track;
  }

  async #read(address: string, track: Track): Promise<void> {
    try {
      const unit = await get<Unit & { track: TrackPoint[] }>(`units/${address}`);
      track.line.setLatLngs(unit.track.map((point) => nearView(this.map, point)));
      track.points = unit.points;
    } catch {
      // The next look at the units tries again.
      track.points = -1;
    }
  }
}
