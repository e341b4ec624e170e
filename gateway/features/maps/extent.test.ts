import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Extent, eastward } from './extent.ts';

test('bounds hold every place, and no narrower ones do', () => {
  const lon = fc.integer({ min: -719, max: 720 }).map((quarters) => quarters / 4);
  const property = fc.property(fc.array(lon, { minLength: 1, maxLength: 8 }), (lons) => {
    const extent = new Extent();
    for (const each of lons) extent.add(0, each);
    const [west, , east] = extent.bounds;
    const widthFrom = (start) => Math.max(...lons.map((each) => eastward(start, each)));
    expect([eastward(west, east), widthFrom(west)]).toEqual(Array(2).fill(Math.min(...lons.map(widthFrom))));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('bounds that are added stay whole', () => {
  const extent = new Extent();
  expect(extent.bounds).toBeNull();
  extent.addBounds([10, -5, -100, 5]);
  extent.add(7, -90);
  expect(extent.bounds).toEqual([10, -5, -90, 7]);
});
