import * as L from 'leaflet';
import { type Bounds, nearest, widthOf } from '../../features/maps/extent.ts';
import { tabSignal } from '../data/tab-storage.ts';

/** Close enough to tell streets apart, and no closer, when there is only one place to show. */
const CLOSE = 14;
const MARGIN = 0.12;

/** Where the user has left the map. Null until they move it, and the map then follows the reports. */
const chosenView = tabSignal<[centre: L.LatLngLiteral, zoom: number] | null>('view', null);

export function createMap(element: HTMLElement): L.Map {
  const map = L.map(element, {
    ...{ center: [20, 0], zoom: 2, minZoom: 1, maxZoom: 19, zoomSnap: 0.25 },
    ...{ attributionControl: false, preferCanvas: true, worldCopyJump: true },
    // Leaflet fails if a map is removed while it zooms.
    zoomAnimation: false,
  });
  map.createPane('world').classList.add('world');
  L.control.scale({ imperial: false }).addTo(map);
  // A banner that comes or goes changes its size. Its corner stays, so that no marker moves under the pointer.
  const resizes = new ResizeObserver(() => map.invalidateSize({ pan: false }));
  resizes.observe(element);
  return map.on('unload', () => resizes.disconnect());
}

/** In the copy of the world that is nearest to what the map shows. */
export function boundsOn(map: L.Map, bounds: Bounds): L.LatLngBounds {
  const [west, south, , north] = bounds;
  const width = widthOf(bounds);
  const middle = nearest(west + width / 2, map.getCenter().lng);
  return L.latLngBounds([south, middle - width / 2], [north, middle + width / 2]);
}

/** Has the map follow the reports again. */
export function resumeFollowing(): void {
  chosenView.value = null;
}

/** Where the map looks. It keeps everything in sight until the user moves it, and then moves only when asked. */
export class Camera {
  #isAimed = false;
  /** Any move that is not the camera's own is the user's. */
  #isMoving = false;

  constructor(
    private readonly map: L.Map,
    onMove: () => void,
  ) {
    const chosen = chosenView.peek();
    if (chosen) map.setView(...chosen, { animate: false });
    this.#isAimed = chosen !== null;
    const note = (): void => {
      this.#isAimed = true;
      chosenView.value = [map.getCenter(), map.getZoom()];
    };
    map.on('movestart', () => this.#isMoving || note());
    map.on('moveend', () => {
      if (!this.isFollowing) note();
      onMove();
    });
  }

  get isFollowing(): boolean {
    return chosenView.value === null;
  }

  /** What is in and around the view, as the API's `bbox`. Undefined until the camera has been aimed. */
  get box(): string | undefined {
    return this.#isAimed ? this.map.getBounds().pad(0.1).toBBoxString() : undefined;
  }

  /** Moves only if something is out of sight, or if everything is in a small part of the view. */
  follow(bounds: Bounds): void {
    const { map } = this;
    const area = boundsOn(map, bounds);
    const isCramped = Math.min(CLOSE, map.getBoundsZoom(area.pad(MARGIN))) >= map.getZoom() + 1;
    if (this.#isAimed && !isCramped && map.getBounds().contains(area.pad(MARGIN / 2))) return;
    this.#isAimed = true;
    this.#fit(bounds);
  }

  /** Sets a first view, for use until there is a report or a unit. */
  suggest(bounds: Bounds): void {
    if (!this.#isAimed) this.#fit(bounds);
  }

  bringIntoView(place: L.LatLng): void {
    this.#move(() => this.map.panInside(place, { padding: [60, 60], animate: false }));
  }

  /** Between two levels, tiles blur and show their seams. */
  keepToWholeLevels(): void {
    const { map } = this;
    map.options.zoomSnap = 1;
    if (!Number.isInteger(map.getZoom())) this.#move(() => map.setZoom(Math.floor(map.getZoom()), { animate: false }));
  }

  #fit(bounds: Bounds): void {
    this.#move(() => this.map.fitBounds(boundsOn(this.map, bounds).pad(MARGIN), { maxZoom: CLOSE, animate: false }));
  }

  #move(move: () => void): void {
    this.#isMoving = true;
    move();
    this.#isMoving = false;
  }
}
