import { useState } from 'preact/hooks';
import type { MapOfReports } from '../../reports/index/markers.ts';
import { type Query, useQuery } from '../data/use-query.ts';
import { useFilter } from '../situation/filter.ts';
import type { Camera } from './camera.ts';

const MOST_MARKERS = 400;
/** How often all the reports are read while only a part of them is in view. */
const OVERVIEW_GAP = 30_000;

/** The markers of all the reports that match. If those are clusters and the user looks closer, the markers in view. */
export function useMarkers(camera: Camera, revision: number | undefined): Query<MapOfReports> {
  const asked = { ...useFilter(), limit: MOST_MARKERS };
  const path = revision === undefined ? undefined : 'reports/map';
  const [isClustered, setClustered] = useState(false);
  const isClose = isClustered && !camera.isFollowing;
  const all = useQuery<MapOfReports>(path, asked, isClose ? { every: OVERVIEW_GAP } : { revision });
  const inView = useQuery<MapOfReports>(isClose ? path : undefined, { ...asked, bbox: camera.box }, { revision });
  setClustered(all.data?.markers.some(({ count }) => count > 1) ?? false);
  return inView.data ? inView : all;
}
