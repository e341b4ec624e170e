import { useState } from 'preact/hooks';
import type { MapOfReports } from '../../features/reports/index/markers.ts';
import { useFiltered } from '../data/report-filter.ts';
import type { Query } from '../data/use-query.ts';
import type { Camera } from './camera.ts';

const MOST_MARKERS = 400;
/** How often all the reports are read while only a part of them is in view. */
const OVERVIEW_GAP = 30_000;

/** The markers of all the reports that match. If those are clusters and the user looks closer, the markers in view. */
export function useMarkers(camera: Camera, revision: number | undefined): Query<MapOfReports> {
  const [isClustered, setClustered] = useState(false);
  const isClose = isClustered && !camera.isFollowing;
  const limit = MOST_MARKERS;
  const all = useFiltered('reports/map', revision, { limit }, isClose ? OVERVIEW_GAP : undefined);
  const inView = useFiltered(isClose ? 'reports/map' : undefined, revision, { limit, bbox: camera.box });
  setClustered(all.data?.markers.some(({ count }) => count > 1) ?? false);
  return inView.data ? inView : all;
}
