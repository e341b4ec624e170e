import type { Position } from '../../runtime/features/reports/report.ts';

/* An invented river on a real coast, the Gulf of Fonseca. None of its places exists. */

const SOURCE = { lat: 13.42, lon: -87.04 };
const MOUTH = { lat: 13.13, lon: -87.43 };
const KILOMETRES_A_DEGREE = 110;
const STEPS = 160;

/**
 * A place in the valley.
 * @param along from 0 at the river's source to 1 at its mouth
 * @param aside kilometres from the river, to the south-east if positive
 */
export function inValley(along: number, aside = 0): Position {
  const meander = 2.6 * Math.sin(along * 8) + 0.9 * Math.sin(along * 27 + 1);
  return onAxis(along, meander + aside);
}

function onAxis(along: number, aside: number): Position {
  const degrees = aside / KILOMETRES_A_DEGREE;
  const between = (axis: keyof Position, share: number): number =>
    Number((SOURCE[axis] + (MOUTH[axis] - SOURCE[axis]) * along + degrees * share).toFixed(5));
  return { lat: between('lat', -0.8), lon: between('lon', 0.6) };
}

/** A road runs along each side of the valley. */
const onRoad = (along: number, side: number): Position =>
  onAxis(along, side * 7 + 1.5 * Math.sin(along * 8 + 0.4 * side));

const TOWNS = {
  'Las Lomas': onRoad(0.2, -1),
  'San Isidro': onRoad(0.41, 1),
  'El Molino': onRoad(0.41, -1),
  'Santa Elena': onRoad(0.7, 1),
  'La Barra': onRoad(0.86, -1),
};
/** Where a road crosses the river. */
const CROSSINGS = [0.2, 0.41];

const coordinatesOf = ({ lat, lon }: Position): number[] => [lon, lat];

const lineOf = (place: (along: number) => Position, from = 0, to = 1): number[][] =>
  Array.from({ length: STEPS + 1 }, (_, step) => coordinatesOf(place(from + ((to - from) * step) / STEPS)));

const feature = (type: string, coordinates: unknown, properties: object): object => ({
  type: 'Feature',
  geometry: { type, coordinates },
  properties,
});

/** Each layer's name and its GeoJSON. */
export function valleyOverlays(): Record<string, object> {
  const [from, to] = [0.18, 0.96];
  const width = (along: number): number => 3 * Math.sqrt(Math.abs(Math.sin((Math.PI * (along - from)) / (to - from))));
  const bank = (side: number): number[][] =>
    lineOf((along) => inValley(along, side * width(along) * (1 + 0.2 * Math.sin(along * 19 + side))), from, to);
  const water = { name: 'Under water at dawn', fill: '#4b9bd8', 'fill-opacity': 0.22, 'stroke-width': 0 };
  const river = { name: 'Río Claro', stroke: '#4b9bd8', 'stroke-width': 3 };
  const road = { name: 'Valley road', stroke: '#b59b6b', 'stroke-width': 1.5, 'stroke-opacity': 0.7 };
  const roads = [
    ...[-1, 1].map((side) => lineOf((along) => onRoad(along, side), -0.6, side < 0 ? 0.86 : 0.8)),
    ...CROSSINGS.map((along) => [-1, 1].map((side) => coordinatesOf(onRoad(along, side)))),
  ];
  return {
    'Flood extent': feature('Polygon', [[...bank(1), ...bank(-1).reverse()]], water),
    'River and roads': {
      type: 'FeatureCollection',
      features: [
        feature('LineString', lineOf(inValley, -0.6, 0.966), river),
        feature('MultiLineString', roads, road),
        ...Object.entries(TOWNS).map(([name, place]) => feature('Point', coordinatesOf(place), { name })),
      ],
    },
  };
}
