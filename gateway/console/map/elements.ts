import { harmless } from '../../../runtime/base/harmless.ts';

/** Leaflet takes a string for HTML, so it is only ever given these. */
export function textElement(text: string, className = ''): HTMLElement {
  return Object.assign(document.createElement('bdi'), { className, textContent: harmless(text) });
}
