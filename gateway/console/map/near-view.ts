import * as L from 'leaflet';
import type { Position } from '../../../runtime/features/reports/report.ts';
import { nearest } from '../../features/maps/extent.ts';

/* The map repeats the world, and each thing is drawn once: in the copy that is nearest to what the map shows. */

type Paths = L.LatLng[] | Paths[];

export const nearView = (map: L.Map, { lat, lon }: Position): L.LatLng =>
  L.latLng(lat, nearest(lon, map.getCenter().lng));

/** Each line or ring moves as a whole and by itself, so a shape that was cut at the 180th meridian comes together. */
export function moveNearView(map: L.Map, shape: L.Polyline | L.CircleMarker): void {
  const centre = map.getCenter().lng;
  let hasMoved = false;
  function moved(paths: Paths): Paths {
    if (!(paths[0] instanceof L.LatLng)) return (paths as Paths[]).map(moved);
    const path = paths as L.LatLng[];
    const middle = L.latLngBounds(path).getCenter().lng;
    const shift = nearest(middle, centre) - middle;
    if (Math.abs(shift) < 180) return path;
    hasMoved = true;
    return path.map(({ lat, lng }) => L.latLng(lat, lng + shift));
  }
  if (shape instanceof L.Polyline) {
    const paths = moved(shape.getLatLngs());
    if (hasMoved) shape.setLatLngs(paths as L.LatLng[]);
  } else {
    const [point] = moved([shape.getLatLng()]);
    if (hasMoved) shape.setLatLng(point as L.LatLng);
  }
}
