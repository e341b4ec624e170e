import * as L from 'leaflet';
import type { TileFacts } from '../../features/maps/tiles.ts';

export type TileReader = (z: number, x: number, y: number, signal?: AbortSignal) => Promise<Blob>;

/** An `<img>` cannot send the session's secret, so tiles are fetched and drawn. A missing tile leaves the outline visible. */
export function rasterLayer({ maxZoom }: TileFacts, read: TileReader): L.Layer {
  const controllers = new WeakMap<HTMLElement, AbortController>();
  class Tiles extends L.GridLayer {
    protected override createTile({ x, y, z }: L.Coords, done: L.DoneCallback): HTMLElement {
      const canvas = document.createElement('canvas');
      const controller = new AbortController();
      controllers.set(canvas, controller);
      read(z, x, y, controller.signal)
        .then((tile) => draw(tile, canvas))
        .then(
          () => done(undefined, canvas),
          (error) => done(error, canvas),
        );
      return canvas;
    }
  }
  return new Tiles({ maxNativeZoom: maxZoom }).on('tileunload', ({ tile }) => controllers.get(tile)?.abort());
}

async function draw(tile: Blob, canvas: HTMLCanvasElement): Promise<void> {
  if (tile.size === 0) return;
  const image = await createImageBitmap(tile);
  Object.assign(canvas, { width: image.width, height: image.height });
  canvas.getContext('2d')?.drawImage(image, 0, 0);
  image.close();
}
