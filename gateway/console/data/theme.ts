import { signal } from '@preact/signals';

const dark = matchMedia('(prefers-color-scheme: dark)');

/** What is drawn on a canvas must be drawn again when this changes. */
export const isDark = signal(dark.matches);
dark.addEventListener('change', ({ matches }) => {
  isDark.value = matches;
});

export const themeColour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
