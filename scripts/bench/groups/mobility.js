import { catalogFigures } from '../catalog-figures.js';
import { median } from '../measuring.js';
import { atMost } from '../targets.js';
import { ourTrial } from '../trial.js';

export async function* mobility() {
  const hops = [];
  for (let round = 0; round < 3; round++) hops.push(await ourTrial('hops'));
  yield atMost('ms for a hop between a device and the gateway, with 1 KB of state', median(hops), 3);

  const { fetching, first, later } = await catalogFigures();
  yield { name: 'records that match, of 1,500 on three nodes', ours: later.found };
  const ways = {
    'fetching the catalogues': fetching,
    'catalog-search, with its code': first,
    'catalog-search, later': later,
  };
  for (const [way, { bytes, seconds }] of Object.entries(ways)) {
    yield { name: `bytes at 19,200 baud: ${way}`, ours: bytes };
    yield { name: `seconds at 19,200 baud: ${way}`, ours: seconds };
  }
}
