import * as L from 'leaflet';
import type { TileFacts } from '../../features/maps/tiles.ts';

export type TileReader = (z: number, x: number, y: number, signal?: AbortSignal) => Promise<Blob>;

/** An `<img>` cannot show the session, so tiles are fetched and drawn. Where there is none, the outline shows. */
export function rasterLayer({ maxZoom }: TileFacts, read: TileReader): L.Layer {
  const hangUps = new WeakMap<HTMLElement, AbortController>();
  class Tiles extends L.GridLayer {
    protected override createTile({ x, y, z }: L.Coords, done: L.DoneCallback): HTMLElement {
      const canvas = document.createElement('canvas');
      const hangUp = new AbortController();
      hangUps.set(canvas, hangUp);
      read(z, x, y, hangUp.signal)
        .then((tile) => draw(tile, canvas))
        .then(
          () => done(undefined, canvas),
          (error) => done(error, canvas),
        );
      return canvas;
    }
  }
  return new Tiles({ maxNativeZoom: maxZoom }).on('tileunload', ({ tile }) => hangUps.get(tile)?.abort());
}

async function draw(tile: Blob, canvas: HTMLCanvasElement): Promise<void> {
  if (tile.size === 0) return;
  const image = await createImageBitmap(tile);
  Object.assign(canvas, { width: image.width, height: image.height });
  canvas.getContext('2d')?.drawImage(image, 0, 0);
  image.close();
}
