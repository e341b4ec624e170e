import { api } from '../data/api.ts';

/** A browser has six connections to the gateway, and a slow tile server must leave some for reports and alerts. */
const AT_ONCE = 3;
/** As long as the gateway waits for a tile server. */
const HOLDS = 15_000;

const waiting: (() => void)[] = [];
let underWay = 0;

export async function getTile(z: number, x: number, y: number, signal?: AbortSignal): Promise<Blob> {
  if (underWay < AT_ONCE) underWay++;
  else await new Promise<void>((begin) => waiting.push(begin));
  try {
    return await api.download('map/tiles/:z/:x/:y', (tile) => tile.blob(), { z, x, y }, { signal, holds: HOLDS });
  } finally {
    const next = waiting.shift();
    if (next) next();
    else underWay--;
  }
}
