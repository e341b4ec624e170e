import * as L from 'leaflet';

const STORAGE_KEY = 'midge-console-view';
/** Close enough to tell streets apart, and no closer, when there is only one place to show. */
const CLOSE = 14;

/** @returns the map, and how to remove it */
export function createMap(element: HTMLElement): [L.Map, () => void] {
  const map = L.map(element, {
    ...{ center: [20, 0], zoom: 2, minZoom: 1, maxZoom: 19, zoomSnap: 0.25 },
    ...{ attributionControl: false, preferCanvas: true, worldCopyJump: true },
    // Leaflet fails if a map is removed while it zooms.
    zoomAnimation: false,
  });
  map.createPane('world').classList.add('world');
  L.control.scale({ imperial: false }).addTo(map);
  // A banner that comes or goes changes its size.
  const resizes = new ResizeObserver(() => map.invalidateSize());
  resizes.observe(element);
  return [
    map,
    () => {
      resizes.disconnect();
      map.remove();
    },
  ];
}

/** Where the map looks. It finds the first thing worth seeing, and from then on moves only when asked. */
export class Camera {
  /** What is in and around the view, as the API's `bbox`. Nothing, until there has been something to look at. */
  box: string | undefined;
  #isSuggesting = false;

  constructor(
    private readonly map: L.Map,
    onMove: () => void,
  ) {
    const left: [L.LatLng, number] | null = JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? 'null');
    const note = (): void => {
      this.box = map.getBounds().pad(0.1).toBBoxString();
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify([map.getCenter(), map.getZoom()]));
    };
    if (left) {
      map.setView(...left, { animate: false });
      note();
    }
    map.on('dragend zoomend', () => this.#isSuggesting || note());
    map.on('moveend', () => {
      if (this.box !== undefined) note();
      onMove();
    });
  }

  frame(bounds: L.LatLngBounds): void {
    if (!bounds.isValid()) return;
    this.box ??= '';
    this.#fit(bounds);
  }

  frameAtFirst(bounds: L.LatLngBounds): void {
    if (this.box === undefined) this.frame(bounds);
  }

  /** Something to look at until there is a report or a unit. */
  suggest(bounds: L.LatLngBounds): void {
    if (this.box !== undefined || !bounds.isValid()) return;
    this.#isSuggesting = true;
    this.#fit(bounds);
    this.#isSuggesting = false;
  }

  bringIntoView(place: L.LatLng): void {
    if (this.box === undefined) this.frame(place.toBounds(1000));
    else this.map.panInside(place, { padding: [60, 60] });
  }

  #fit(bounds: L.LatLngBounds): void {
    this.map.fitBounds(bounds.pad(0.12), { maxZoom: CLOSE, animate: false });
  }
}
