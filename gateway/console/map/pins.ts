import * as L from 'leaflet';
import { harmless } from '../../../runtime/base/harmless.ts';

export interface Pin {
  readonly key: string;
  readonly at: L.LatLng;
  readonly className: string;
  readonly text: string;
  /** For the pointer, and for a screen reader. */
  readonly label: string;
  /** A higher one lies on top. */
  readonly rank: number;
  onOpen(): void;
}

interface Shown {
  pin: Pin;
  readonly marker: L.Marker;
  readonly face: HTMLElement;
}

/** Leaflet treats a string as HTML, so text is always passed to it as an element. */
export function textElement(text: string, className = ''): HTMLElement {
  return Object.assign(document.createElement('bdi'), { className, textContent: harmless(text) });
}

/** Markers that work by click and by key. One that stays keeps its element, and so the keyboard's focus. */
export class Pins {
  readonly #shown = new Map<string, Shown>();

  constructor(private readonly map: L.Map) {}

  show(pins: readonly Pin[]): void {
    const keys = new Set(pins.map(({ key }) => key));
    for (const [key, { marker }] of this.#shown) if (!keys.has(key) && this.#shown.delete(key)) marker.remove();
    for (const pin of pins) {
      const shown = this.#shown.get(pin.key) ?? this.#add(pin);
      shown.pin = pin;
      shown.face.replaceChildren(textElement(pin.text));
      shown.face.className = pin.className;
      shown.face.title = pin.label;
      shown.marker.setLatLng(pin.at).setZIndexOffset(pin.rank * 1000);
      shown.marker.getElement()?.setAttribute('aria-label', pin.label);
    }
  }

  #add(pin: Pin): Shown {
    const face = document.createElement('span');
    const marker = L.marker(pin.at, { icon: L.divIcon({ html: face, className: 'pin', iconSize: [28, 28] }) });
    const shown = { pin, marker, face };
    marker.on('click', () => shown.pin.onOpen());
    marker.on('keypress', ({ originalEvent }) => ['Enter', ' '].includes(originalEvent.key) && shown.pin.onOpen());
    marker.addTo(this.map);
    this.#shown.set(pin.key, shown);
    return shown;
  }
}
