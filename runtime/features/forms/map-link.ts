import { refuse } from '../../base/errors.ts';

/* Finds the position in a link, with no network. All text here is in lower case. */

const NUMBER = String.raw`[+-]?\d+(?:\.\d+)?`;
const pair = (before: string, between: string, after = ''): RegExp =>
  new RegExp(`${before}(${NUMBER})${between}(${NUMBER})(?![\\d.])${after}`);
const parameter = (names: string): RegExp =>
  pair(`[?&](?:${names})=(?:loc:)?`, ',[ +]?', String.raw`(?=$|[&#]|[ +]?\()`);

/**
 * For each map, where its links hold latitude and longitude: a pin first, and last the middle of the view. They go by
 * host, since others, such as Yandex, use the same names with the longitude first.
 */
const MAPS: readonly (readonly [host: RegExp, ...places: RegExp[]])[] = [
  [
    /(^|\.)google(\.[a-z]{2,3}){1,2}$/,
    // A link also lists the places that were looked at earlier. The last is its own.
    pair('^(?!.*/dir/).*!3d', '!4d'),
    parameter('q|query|destination|daddr'),
    pair('/maps/(?:place|search)/', ',[ +]?', '(?=$|[/?])'),
    pair('/maps/@', ','),
    pair('^(?!.*[?&]q=).*[?&](?:ll|center)=', ','),
  ],
  [/^maps\.apple\.com$/, parameter('coordinate|ll'), parameter('q|daddr')],
  [
    /(^|\.)(openstreetmap|osm)\.org$/,
    pair('[?&]mlat=', '&mlon='),
    pair(String.raw`^(?!.*(?:mlat=|/directions)).*#map=[\d.]+/`, '/'),
  ],
  [/(^|\.)bing\.com$/, pair(String.raw`[?&]sp=point\.`, '_'), pair('^(?!.*[?&](?:q|rtp|where1)=).*[?&]cp=', '~')],
  [/(^|\.)waze\.com$/, parameter('ll')],
];

/** RFC 5870, and Android's form, in which a query stands in for `0,0`. */
const GEO_URI = [parameter('q'), pair(String.raw`^geo:(?![0.]+,[0.]+(?:$|\?))`, ', ?', `(?:,${NUMBER})?(?=$|[;?])`)];

/** Some apps leave out `https://`. */
const LINK = /(?:https?:\/\/|^(?=[a-z.]+\.[a-z]+\/))([^/?# ]+)(\S*)/;

/** @returns the text that gives a link's position, or nothing if there is no link */
export function positionInLink(text: string): string | undefined {
  if (text.startsWith('geo:')) return positionInGeoUri(unescaped(text));
  const [, host, rest = ''] = LINK.exec(text) ?? [];
  if (host === undefined) return undefined;
  if (host === 'plus.codes') return unescaped(rest).slice(1);
  const [, ...places] = MAPS.find(([name]) => name.test(host)) ?? [];
  return (
    firstOf(places, unescaped(rest)) ??
    refuse('No position can be read from that link. Open it, and copy the latitude and longitude.')
  );
}

function positionInGeoUri(uri: string): string {
  if (/;crs=(?!wgs84(;|\?|$))/.test(uri)) refuse('Only WGS 84 positions are read.');
  return firstOf(GEO_URI, uri) ?? refuse('That link gives no position, as geo:38.72,-9.14 does.');
}

function firstOf(places: readonly RegExp[], link: string): string | undefined {
  const [, lat, lon] = places.map((place) => place.exec(link)).find(Boolean) ?? [];
  return lat && `${lat}; ${lon}`;
}

/** Only ASCII matters here, and `decodeURIComponent` would throw at a link that has been cut short. */
const unescaped = (link: string): string =>
  link.replace(/%([2-7][\da-f])/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
