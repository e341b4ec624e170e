import { MidgeError } from '../../../runtime/base/errors.ts';
import { RELEASE } from '../../../runtime/base/release.ts';
import { MiB } from '../../../runtime/base/units.ts';
import { parseUrl } from '../../../runtime/platform/node/link-address.ts';
import type { Tiles } from './tiles.ts';

const EXAMPLE = 'http://tiles.lan/{z}/{x}/{y}.png';
const TIMEOUT = 15_000;
const LARGEST_TILE = 8 * MiB;
/** The deepest levels that servers of each kind commonly have. */
const MAX_ZOOM = { raster: 18, vector: 14 };

/** The gateway fetches the tiles, so a browser talks to nobody else and never sees a key in the address. */
export function tileServer(template: string): Tiles {
  const addressOf = (z: number, x: number, y: number): string =>
    template.replace('{z}', String(z)).replace('{x}', String(x)).replace('{y}', String(y));
  const { origin, pathname, username } = parseUrl(addressOf(0, 0, 0), ['http', 'https'], EXAMPLE);
  if (!['{z}', '{x}', '{y}'].every((part) => template.includes(part)) || /[{}]/.test(addressOf(0, 0, 0)))
    throw new MidgeError('bad-input', `a tile server's address has {z}, {x} and {y} and no other braces: ${EXAMPLE}`);
  if (username) throw new MidgeError('bad-input', "a tile server's address takes a key in its query, and no password.");
  const kind = /\.(mvt|pbf)$/.test(pathname) ? 'vector' : 'raster';
  const failure = (what: string): MidgeError => new MidgeError('unreachable', `the tile server ${origin} ${what}.`);

  return {
    facts: { kind, maxZoom: MAX_ZOOM[kind], credit: '', layers: [] },
    async read(z, x, y, callerGone) {
      const signal = AbortSignal.any([callerGone, AbortSignal.timeout(TIMEOUT)]);
      const chunks: Uint8Array[] = [];
      try {
        const headers = { 'user-agent': `midge/${RELEASE}` };
        const { ok, status, body } = await fetch(addressOf(z, x, y), { signal, headers, redirect: 'manual' });
        if (!ok) await body?.cancel();
        if (status === 404 || !body) return undefined;
        if (!ok) throw failure(`answered ${status}`);
        let size = 0;
        for await (const chunk of body as unknown as AsyncIterable<Uint8Array>) {
          size += chunk.length;
          if (size > LARGEST_TILE) throw failure('sent something too large to be a tile');
          chunks.push(chunk);
        }
      } catch (error) {
        throw error instanceof MidgeError ? error : failure('cannot be reached');
      }
      return Buffer.concat(chunks);
    },
  };
}
