import { harmless } from '../../../runtime/base/harmless.ts';

/** Leaflet treats a string as HTML, so text is always passed to it as an element. */
export function textElement(text: string, className = ''): HTMLElement {
  return Object.assign(document.createElement('bdi'), { className, textContent: harmless(text) });
}
