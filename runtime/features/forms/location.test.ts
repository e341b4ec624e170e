import fc from 'fast-check';
import { forward } from 'mgrs';
import { expect, test } from 'vitest';
import { attempt } from '../../base/attempt.ts';
import { metresBetween } from '../../sdk/distance.ts';
import { readLocation } from './location.ts';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 6, numRuns: 500 });

test.each(['38 43.2N', '13 18N', 'N13 18.07', '38° 43.2', "38 43.2'", '38,72 south', '13-18.07', '13-18.07N', '38.72'])(
  '%s lacks its longitude',
  (typed) => expect(() => readLocation(typed)).toThrow('The longitude is missing'),
);

test.each(['9 8.4W', 'E087 11.4', '87-11.4 west'])('%s lacks its latitude', (typed) =>
  expect(() => readLocation(typed)).toThrow('The latitude is missing'),
);

test('no beginning of a position with letters is taken for a whole one', () => {
  for (const whole of ['38°43.2N 9°8.4W', `38°43'12"N 9°8'24"W`, '13-18.07N 087-11.4W', '38.72N 9.14W']) {
    const starts = Array.from(whole, (_, length) => whole.slice(0, length));
    expect(starts.filter((start) => attempt(() => readLocation(start)).value)).toEqual([]);
  }
});

test.each([
  '13-18.07N 087-11.4W',
  '13 18.07 north 87 11.4 west',
  'North 13 18.07, West 87 11.4',
  '13:18:04.2N 87:11:24W',
])('%s', (typed) => expect(readLocation(typed)).toEqual({ lat: 13.3011667, lon: -87.19 }));

test.each([
  '38.72° -9.14°',
  '38.72-9.14',
  '38.72 -9.14.',
  'maps.google.com/?q=38.72,-9.14',
  'Lat: 38.72, Long: -9.14',
  'geo:38.72,-9.14;u=35',
  'GEO:38.72,-9.14,120;crs=wgs84;u=35',
  'geo:38.72,-9.14?z=17',
  'geo:38.72,-9.14?q=Mill+Road',
  'geo:38.72,-9.14;u=35?q=Mill+Road',
  'geo:0,0?q=38.72,-9.14(Mill)',
  'https://maps.google.com/?q=38.72,-9.14',
  'My location: https://maps.google.com/maps?q=38.72%2C-9.14&z=17',
  'https://www.google.com/maps/search/?api=1&query=38.72%2C-9.14',
  'https://www.google.com/maps/search/38.72,+-9.14?entry=tts',
  'https://www.google.co.uk/maps/@38.72,-9.14,15z',
  'https://www.google.pt/maps/place/Moinho/@38.7,-9.2,15z/data=!1m2!3d1.5!4d2.5!3m4!8m2!3d38.72!4d-9.14!16s',
  'https://maps.apple.com/?ll=38.72,-9.14&q=Dropped%20Pin',
  'https://maps.apple.com/place?coordinate=38.72%2C-9.14&name=Mill',
  'https://www.openstreetmap.org/?mlat=38.72&mlon=-9.14#map=12/38.7/-9.2',
  'https://www.openstreetmap.org/#map=17/38.72/-9.14',
  'https://www.bing.com/maps?cp=38.72%7E-9.14&lvl=16',
  'https://waze.com/ul?ll=38.72,-9.14&navigate=yes',
])('%s', (typed) => expect(readLocation(typed)).toEqual({ lat: 38.72, lon: -9.14 }));

test.each([
  ['38S MB 44 88', 33.33424, 44.40363],
  ['38SMB4488', 33.33424, 44.40363],
  ['4QFJ12345678', 21.30948, -157.91682],
  ['04q fj 1234 5678', 21.30948, -157.91682],
  ['8FVC9G8F+6X', 47.36556, 8.52494],
  ['8fvc9g8f+6x Zürich', 47.36556, 8.52494],
  ['https://plus.codes/8FVC9G8F%2B6X', 47.36556, 8.52494],
])('%s', (typed, lat, lon) => expect(metresBetween(readLocation(typed), { lat, lon })).toBeLessThan(2));

test.each([
  ['38 43.2', 'degrees and minutes'],
  ['13.3 - 87.2', 'could be a minus'],
  ['38.7 9.1W', 'One half needs'],
  ['13-18.07 87-11.4', 'could be a minus'],
  ['https://maps.app.goo.gl/x7Qw', 'No position can be read'],
  ['https://yandex.com/maps/?ll=-9.14,38.72', 'No position can be read'],
  ['https://www.google.com/maps/search/mills/@38.7,-9.2,12z', 'No position can be read'],
  ['https://www.google.com/maps/dir/A/B/@38.7,-9.2,12z/data=!3d38.7!4d-9.1', 'No position can be read'],
  ['https://maps.google.com/?q=12,14+Mill+Road', 'No position can be read'],
  ['geo:0,0?q=Mill+Road', 'gives no position'],
  ['geo:38.72,-9.14;crs=moon', 'WGS 84'],
  ['geo:0,0?z=3', 'gives no position'],
  ['geo:38.72', 'gives no position'],
  ['9G8F+6X Zürich', 'whole plus code'],
  ['8FVC0000+', 'whole plus code'],
  ['XXXXXXXX+XX', 'whole plus code'],
  ['29S MC 87830', 'as many north'],
  ['29S MC 87830 858', 'as many north'],
  ['29S MC 8783', 'Is the northing missing? If not, type 87 83'],
  ['29S MC', 'as many north'],
  ['29S AC 87830 85711', 'no such MGRS square'],
  ['29T MC 87830 85711', 'no such MGRS square'],
  ['61S MC 87830 85711', 'no such MGRS square'],
])('%s is asked again', (typed, cause) => expect(() => readLocation(typed)).toThrow(cause));

test('the MGRS reference of any place is read back', () => {
  const degrees = (least, most) =>
    fc.integer({ min: least * 1e4 + 1, max: most * 1e4 - 1 }).map((steps) => steps / 1e4);
  check(degrees(-80, 84), degrees(-180, 180), (lat, lon) => {
    expect(metresBetween(readLocation(forward([lon, lat])), { lat, lon })).toBeLessThan(3);
  });
});

test('whatever looks like MGRS is a place on earth or is asked again', () => {
  check(fc.stringMatching(/^\d\d?[A-Z]{3}\d{4}$/), (typed) => {
    const { value = { lat: 0, lon: 0 } } = attempt(() => readLocation(typed));
    expect(Math.abs(value.lat) <= 90 && Math.abs(value.lon) <= 180.1).toBe(true);
  });
});
