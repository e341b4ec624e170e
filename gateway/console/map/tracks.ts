import * as L from 'leaflet';
import { nearest } from '../../features/maps/extent.ts';
import { TRACK_LENGTH, type TrackPoint } from '../../features/units/track.ts';
import type { Unit } from '../../features/units/units.ts';
import { api } from '../data/api.ts';
import { moveNearView } from './near-view.ts';

interface Track {
  readonly line: L.Polyline;
  /** The unit's `points` when the line was last brought up to date. */
  points: number;
}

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
      moveNearView(this.map, track.line);
      if (!position || points <= track.points) continue;
      if (points === track.points + 1) this.#draw(track, track.line.getLatLngs() as L.LatLng[], [position]);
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

  /** Each step takes the short way, across the 180th meridian too. */
  #draw({ line }: Track, drawn: readonly L.LatLng[], steps: readonly TrackPoint[]): void {
    const path = [...drawn];
    for (const { lat, lon } of steps) path.push(L.latLng(lat, nearest(lon, path.at(-1)?.lng ?? lon)));
    moveNearView(this.map, line.setLatLngs(path.slice(-TRACK_LENGTH)));
  }

  async #read(address: string, track: Track): Promise<void> {
    try {
      const unit = await api.get('units/:address', { address });
      this.#draw(track, [], unit.track);
      track.points = unit.points;
    } catch {
      // The next poll of the units tries again.
      track.points = -1;
    }
  }
}
