/** What the console must know to draw a map's tiles. */
export interface TileFacts {
  readonly kind: 'raster' | 'vector';
  /** Closer than this, the last level's tiles are enlarged. */
  readonly maxZoom: number;
  /** As its maker gave it, which may be HTML. */
  readonly credit: string;
  /** The names of a vector map's layers, if they are known. */
  readonly layers: readonly string[];
}

export interface Tiles {
  readonly facts: TileFacts;
  /** Undefined if the map has no such tile. */
  read(z: number, x: number, y: number, signal: AbortSignal): Promise<Uint8Array | undefined>;
  close?(): Promise<void>;
}
