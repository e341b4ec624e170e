import type { Position } from '../../../runtime/features/reports/report.ts';

export type TrackPoint = Position & { readonly at: string };

/** How many of a unit's latest positions are kept. */
export const TRACK_LENGTH = 1000;
