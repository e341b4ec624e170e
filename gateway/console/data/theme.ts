import { Watched } from './watched.ts';

const dark = matchMedia('(prefers-color-scheme: dark)');

/** What is drawn on a canvas must be drawn again when this changes. */
export const isDark = new Watched(dark.matches);
dark.addEventListener('change', ({ matches }) => isDark.set(matches));

export const themeColour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
