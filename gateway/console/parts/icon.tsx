import type { JSX } from 'preact';

/** Strokes on a grid of 24. */
const PATHS = {
  reports: 'M3 6.5 9 4l6 2.5L21 4v13.5L15 20l-6-2.5L3 20zM9 4v13.5M15 6.5V20',
  alerts: 'M12 4 21.5 20h-19zM12 10v4.5M12 17.3v.2',
  devices: 'M7 7h10v14H7zM9 7V2.5M10 10.5h4v3h-4zM12 17.5v.2',
  agents: 'M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9',
  deployments: 'M12 15V4M7.5 8.5 12 4l4.5 4.5M4 14v6h16v-6',
  telemetry: 'M4 4v16h16M7.5 15l4-5 3 3L20 6',
  trace: 'M4 8h15M15.5 4.5 19 8l-3.5 3.5M20 16H5M8.5 12.5 5 16l3.5 3.5',
  leave: 'M10 4H5v16h5M10 12h10M16.5 8.5 20 12l-3.5 3.5',
  back: 'M14 6l-6 6 6 6',
  done: 'M5 12.5l4.5 4.5L19 7.5',
  fit: 'M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5',
} as const;

export function Icon({ name }: { readonly name: keyof typeof PATHS }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
