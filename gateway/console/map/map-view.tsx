import * as L from 'leaflet';
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { harmless } from '../../../runtime/harmless.ts';
import type { Position } from '../../../runtime/reports/report.ts';
import type { Bounds } from '../../maps/extent.ts';
import type { Marker } from '../../reports/index/markers.ts';
import type { StoredReport } from '../../reports/records.ts';
import type { Unit } from '../../reports/units.ts';
import { get } from '../data/api.ts';
import { usePlace } from '../data/place.ts';
import { useQuery } from '../data/use-query.ts';
import { CommandButton } from '../parts/controls.tsx';
import { Icon } from '../parts/icon.tsx';
import { useFilter } from '../situation/filter.ts';
import { isFollowed, nameOfUnit } from '../situation/subscribing.ts';
import { Backdrop } from './backdrop.tsx';
import { Camera, createMap } from './camera.ts';
import { nearView, type Pin, Pins } from './pins.ts';
import { boundsOf, reportPins } from './report-pins.ts';
import { Tracks } from './tracks.ts';

interface Props {
  readonly revision: number | undefined;
  readonly units: readonly Unit[] | undefined;
  readonly selected: StoredReport | Unit | undefined;
  readonly onOpenUnit: (address: string) => void;
  /** Takes the next click, while a position is being asked for. */
  readonly onPick: ((position: Position) => void) | undefined;
}

interface Markers {
  readonly markers: readonly Marker[];
  readonly bounds: Bounds | null;
}

const MOST_MARKERS = 400;

export function MapView(props: Props): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const [map, setMap] = useState<L.Map>();
  useLayoutEffect(() => {
    const [made, remove] = createMap(holder.current as HTMLElement);
    setMap(made);
    return remove;
  }, []);
  // On a narrow screen the form has scrolled the map away.
  useLayoutEffect(() => void (props.onPick && holder.current?.scrollIntoView()), [props.onPick]);
  return (
    <section class={props.onPick ? 'map picking' : 'map'} aria-label="Map">
      <div ref={holder} />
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
  const { query } = usePlace();
  const filter = useFilter();
  const [, redraw] = useState({});
  const [camera, reports, others, tracks] = useMemo(
    () => [new Camera(map, () => redraw({})), new Pins(map), new Pins(map), new Tracks(map)] as const,
    [map],
  );
  const asked = { ...filter, bbox: camera.box, limit: MOST_MARKERS };
  const { data, problem } = useQuery<Markers>(revision === undefined ? undefined : 'reports/map', asked, { revision });
  const located = (units ?? []).flatMap(({ position }) => (position ? L.latLng(position.lat, position.lon) : []));
  const around = (bounds: Bounds | null): L.LatLngBounds =>
    bounds ? boundsOf(bounds).extend(L.latLngBounds(located)) : L.latLngBounds(located);

  useLayoutEffect(() => {
    if (data && units) camera.frameAtFirst(around(data.bounds));
  }, [data, units]);

  useLayoutEffect(() => {
    reports.show(reportPins(map, data?.markers ?? [], query));
  }, [data, query, camera.box]);

  useLayoutEffect(() => {
    const pins = (units ?? []).flatMap((unit) => unitPin(map, unit, onOpenUnit));
    others.show(pins);
    tracks.show(units ?? []);
  }, [units, query, camera.box]);

  const spot = selected?.position;
  const selection = selected && ('number' in selected ? selected.number : selected.address);
  useLayoutEffect(() => void (spot && camera.bringIntoView(nearView(map, spot))), [selection, Boolean(spot)]);
  useLayoutEffect(() => {
    if (!spot) return;
    const icon = L.divIcon({ className: 'halo', iconSize: [40, 40] });
    const halo = L.marker(nearView(map, spot), { icon, interactive: false, keyboard: false }).addTo(map);
    return () => void halo.remove();
  }, [spot?.lat, spot?.lon]);

  useLayoutEffect(() => {
    const onClick = ({ latlng }: L.LeafletMouseEvent): void => onPick?.({ lat: latlng.lat, lon: latlng.wrap().lng });
    map.on('click', onClick);
    return () => void map.off('click', onClick);
  }, [onPick]);

  const frameAll = async (): Promise<void> =>
    camera.frame(around((await get<Markers>('reports/map', { ...filter, limit: 1 })).bounds));
  return (
    <>
      <div class="map-fit">
        <CommandButton work={frameAll}>
          <Icon name="fit" />
          <span class="unseen">Show all reports and units</span>
        </CommandButton>
      </div>
      <Backdrop
        map={map}
        isAimed={camera.box !== undefined || Boolean(units && (data || problem))}
        onBounds={(bounds) => camera.suggest(bounds)}
      />
    </>
  );
}

function unitPin(map: L.Map, unit: Unit, onOpen: (address: string) => void): Pin[] {
  if (!unit.position) return [];
  const name = nameOfUnit(unit);
  return [
    {
      key: unit.address,
      at: nearView(map, unit.position),
      className: isFollowed(unit) ? 'unit live' : 'unit',
      text: name,
      label: `Unit ${harmless(name)}${isFollowed(unit) ? '' : ', not subscribed'}`,
      // Its name sticks out from under a report, and a report would not from under it.
      rank: -1,
      onOpen: () => onOpen(unit.address),
    },
  ];
}
