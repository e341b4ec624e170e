import type * as L from 'leaflet';
import { SEVERITIES } from '../../../runtime/features/reports/report.ts';
import type { Fields } from '../../client/url.ts';
import type { Marker } from '../../features/reports/index/markers.ts';
import { linkTo, navigate } from '../data/navigation.ts';
import { counted, formatCount } from '../parts/text.tsx';
import { boundsOn } from './camera.ts';
import { nearView } from './near-view.ts';
import type { Pin } from './pins.ts';

/** Closer than this many pixels, two markers would cover each other. */
const SINGLES_GAP = 18;
const CLUSTERS_GAP = 46;
/** Reports within this many metres are listed, since no zoom would part them well. */
const ONE_SPOT = 30;

const SHORT_COUNT = new Intl.NumberFormat('en', { notation: 'compact' });

interface Group {
  /** The most severe, which gives the group its place and its colour. */
  readonly first: Marker;
  readonly point: L.Point;
  readonly bounds: L.LatLngBounds;
  count: number;
  unacknowledged: number;
}

const rankOf = ({ severity }: Marker): number => SEVERITIES.indexOf(severity);

/** The gateway clusters so as to bound its answer. This joins what would still overlap on the screen. */
export function reportPins(map: L.Map, markers: readonly Marker[], query: Fields): Pin[] {
  const groups: Group[] = [];
  for (const marker of markers.toSorted((a, b) => rankOf(b) - rankOf(a) || a.number - b.number)) {
    const point = map.project(nearView(map, marker));
    const gapTo = ({ count }: Group): number => (count + marker.count > 4 ? CLUSTERS_GAP : SINGLES_GAP);
    const near = groups.find((group) => group.point.distanceTo(point) < gapTo(group));
    const group = near ?? { first: marker, point, bounds: boundsOn(map, marker.bounds), count: 0, unacknowledged: 0 };
    if (!near) groups.push(group);
    group.bounds.extend(boundsOn(map, marker.bounds));
    group.count += marker.count;
    group.unacknowledged += marker.unacknowledged;
  }
  return groups.map((group) => pinOf(map, group, query));
}

function pinOf(map: L.Map, { first, bounds, count, unacknowledged }: Group, query: Fields): Pin {
  const { number, severity, kind } = first;
  const shared = {
    key: String(number),
    at: nearView(map, first),
    className: `${count > 1 ? 'cluster' : 'dot'} ${severity}${unacknowledged > 0 ? '' : ' settled'}`,
    rank: rankOf(first),
  };
  if (count === 1) {
    const label = `Report ${number}: ${severity} ${kind}${unacknowledged > 0 ? '' : ', acknowledged'}`;
    return { ...shared, text: '', label, onOpen: () => navigate(linkTo('reports', number, query)) };
  }
  function onOpen(): void {
    const { lat, lng } = bounds.getCenter().wrap();
    const isOneSpot = bounds.getNorthWest().distanceTo(bounds.getSouthEast()) < ONE_SPOT;
    if (isOneSpot)
      navigate(linkTo('reports', undefined, { ...query, after: '', near: [lat, lng, ONE_SPOT / 1000].join() }));
    else map.fitBounds(bounds, { padding: [80, 80], maxZoom: map.getZoom() + 4 });
  }
  const label = `${counted(count, 'report')}, the gravest ${severity}, ${formatCount(unacknowledged)} to acknowledge`;
  return { ...shared, text: SHORT_COUNT.format(count), label, onOpen };
}
