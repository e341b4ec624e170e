import * as L from 'leaflet';
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { harmless } from '../../../runtime/base/harmless.ts';
import type { Position } from '../../../runtime/features/reports/report.ts';
import { type Bounds, Extent } from '../../features/maps/extent.ts';
import type { MapOfReports } from '../../features/reports/index/markers.ts';
import type { StoredReport } from '../../features/reports/records.ts';
import type { Unit } from '../../features/units/units.ts';
import { useLocation } from '../data/navigation.ts';
import { useFiltered } from '../data/report-filter.ts';
import { doubtAbout, isFollowed, nameOfUnit } from '../data/units.ts';
import type { Query } from '../data/use-query.ts';
import { Icon } from '../parts/icon.tsx';
import { capitalised } from '../parts/text.tsx';
import { Backdrop } from './backdrop.tsx';
import { Camera, createMap, resumeFollowing } from './camera.ts';
import { nearView } from './near-view.ts';
import { type Pin, Pins } from './pins.ts';
import { reportPins } from './report-pins.ts';
import { Tracks } from './tracks.ts';

interface Props {
  readonly revision: number | undefined;
  readonly units: readonly Unit[] | undefined;
  readonly selected: StoredReport | Unit | undefined;
  readonly onOpenUnit: (address: string) => void;
  /** Takes the next click, while a position is being asked for. */
  readonly onPick: ((position: Position) => void) | undefined;
}

export function MapView(props: Props): JSX.Element {
  const container = useRef<HTMLDivElement>(null);
  const [map, setMap] = useState<L.Map>();
  useLayoutEffect(() => {
    const made = createMap(container.current as HTMLElement);
    setMap(made);
    return () => void made.remove();
  }, []);
  // On a narrow screen the form has scrolled the map away.
  useLayoutEffect(() => void (props.onPick && container.current?.scrollIntoView()), [props.onPick]);
  return (
    <section class={props.onPick ? 'map picking' : 'map'} aria-label="Map">
      <div ref={container} />
      {map && <Contents map={map} {...props} />}
    </section>
  );
}

function Contents({
  map,
  revision,
  units,
  selected,
  onOpenUnit,
  onPick,
}: Props & { readonly map: L.Map }): JSX.Element {
  const { query } = useLocation();
  const [, redraw] = useState({});
  const [camera, reports, others, tracks] = useMemo(
    () => [new Camera(map, () => redraw({})), new Pins(map), new Pins(map), new Tracks(map)] as const,
    [map],
  );
  const { data, problem } = useMarkers(camera, revision);
  const spot = selected?.position;

  function around(bounds: Bounds | null): Bounds | null {
    const extent = new Extent();
    if (bounds) extent.addBounds(bounds);
    // Units would draw the view away from an alert's reports.
    const places = query.numbers ? [spot] : [spot, ...(units ?? []).map(({ position }) => position)];
    for (const place of places) if (place) extent.add(place.lat, place.lon);
    return extent.bounds;
  }

  // The map must not move while the user is picking a position.
  const isFollowing = camera.isFollowing && !onPick;
  useLayoutEffect(() => {
    const bounds = isFollowing && data && units && around(data.bounds);
    if (bounds) camera.follow(bounds);
  }, [data, units, spot, isFollowing, camera.box]);

  useLayoutEffect(() => {
    reports.show(reportPins(map, data?.markers ?? [], query));
  }, [data, query, camera.box]);

  useLayoutEffect(() => {
    others.show((units ?? []).flatMap((unit) => unitPin(map, unit, onOpenUnit)));
    tracks.show(units ?? []);
  }, [units, query, camera.box]);

  const selection = selected && ('number' in selected ? selected.number : selected.address);
  useLayoutEffect(
    () => void (spot && !camera.isFollowing && camera.bringIntoView(nearView(map, spot))),
    [selection, Boolean(spot)],
  );
  useLayoutEffect(() => {
    if (!spot) return;
    const icon = L.divIcon({ className: 'halo', iconSize: [40, 40] });
    const halo = L.marker(nearView(map, spot), { icon, interactive: false, keyboard: false }).addTo(map);
    return () => void halo.remove();
  }, [spot?.lat, spot?.lon, camera.box]);

  useLayoutEffect(() => {
    const onClick = ({ latlng }: L.LeafletMouseEvent): void => onPick?.({ lat: latlng.lat, lon: latlng.wrap().lng });
    map.on('click', onClick);
    return () => void map.off('click', onClick);
  }, [onPick]);

  return (
    <>
      <div class="map-fit">
        <button
          type="button"
          aria-pressed={camera.isFollowing}
          title="Show all reports and units"
          onClick={resumeFollowing}
        >
          <Icon name="fit" />
          <span class="unseen">Show all reports and units</span>
        </button>
      </div>
      <Backdrop map={map} isAimed={camera.box !== undefined || Boolean(units && (data || problem))} camera={camera} />
    </>
  );
}

const MOST_MARKERS = 400;
/** How often all the reports are read while only a part of them is in view. */
const OVERVIEW_GAP = 30_000;

/** The markers of all the reports that match. If those are clusters and the user looks closer, the markers in view. */
function useMarkers(camera: Camera, revision: number | undefined): Query<MapOfReports> {
  const [isClustered, setClustered] = useState(false);
  const isClose = isClustered && !camera.isFollowing;
  const limit = MOST_MARKERS;
  const all = useFiltered('reports/map', revision, { limit }, isClose ? OVERVIEW_GAP : undefined);
  const inView = useFiltered(isClose ? 'reports/map' : undefined, revision, { limit, bbox: camera.box });
  setClustered(all.data?.markers.some(({ count }) => count > 1) ?? false);
  return inView.data ? inView : all;
}

function unitPin(map: L.Map, unit: Unit, onOpen: (address: string) => void): Pin[] {
  if (!unit.position) return [];
  const [name, doubt] = [nameOfUnit(unit), doubtAbout(unit)];
  return [
    {
      key: unit.address,
      at: nearView(map, unit.position),
      className: doubt ? 'unit' : 'unit live',
      text: doubt && isFollowed(unit) ? `${capitalised(doubt)}: ${name}` : name,
      label: `Unit ${harmless(name)}${doubt ? `, ${doubt}` : ''}`,
      // Below reports: a unit's name still shows from under a report, but would hide one.
      rank: -1,
      onOpen: () => onOpen(unit.address),
    },
  ];
}
