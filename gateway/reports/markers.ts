import { type Position, SEVERITIES, type Severity } from '../../runtime/reports/report.ts';
import type { Card } from './card.ts';

export type Bounds = [west: number, south: number, east: number, north: number];

/** One report on a map, or several that are close together. */
export interface Marker extends Position {
  readonly count: number;
  readonly unacknowledged: number;
  /** These three are of its gravest report, and of the newest among those. */
  readonly number: number;
  readonly kind: string;
  readonly severity: Severity;
  readonly bounds: Bounds;
}

type Located = Card & { readonly position: Position };

/** No more than `most` markers, which between them stand for every report that has a position. */
export function markersFor(cards: readonly Card[], most: number): { markers: Marker[]; bounds: Bounds | null } {
  const located = cards.filter((card): card is Located => card.position !== null);
  if (located.length === 0) return { markers: [], bounds: null };
  const bounds = boundsOf(located);
  const groups = located.length <= most ? located.map((card) => [card]) : inCells(located, bounds, most);
  return { markers: groups.map(markerOf), bounds };
}

function inCells(cards: readonly Located[], [west, south, east, north]: Bounds, most: number): Located[][] {
  const across = Math.floor(Math.sqrt(most));
  const side = Math.max(east - west, north - south) / across || 1;
  const step = (degrees: number): number => Math.min(across - 1, Math.floor(degrees / side));
  const cells: Located[][] = [];
  for (const card of cards) {
    const cell = step(card.position.lat - south) * across + step(card.position.lon - west);
    cells[cell] ??= [];
    cells[cell].push(card);
  }
  return cells.filter(Boolean);
}

function markerOf(cards: readonly Located[]): Marker {
  const gravity = (card: Card): number => SEVERITIES.indexOf(card.severity);
  const mean = (axis: keyof Position): number =>
    cards.reduce((sum, { position }) => sum + position[axis], 0) / cards.length;
  const { number, kind, severity } = cards.reduce((gravest, card) =>
    gravity(card) >= gravity(gravest) ? card : gravest,
  );
  const unacknowledged = cards.filter(({ acknowledgedAt }) => acknowledgedAt === null).length;
  const bounds = boundsOf(cards);
  return { lat: mean('lat'), lon: mean('lon'), count: cards.length, unacknowledged, number, kind, severity, bounds };
}

function boundsOf(cards: readonly Located[]): Bounds {
  let [west, south, east, north] = [180, 90, -180, -90];
  for (const { position } of cards) {
    west = Math.min(west, position.lon);
    south = Math.min(south, position.lat);
    east = Math.max(east, position.lon);
    north = Math.max(north, position.lat);
  }
  return [west, south, east, north];
}
