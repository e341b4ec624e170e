const STEP_BYTES = 16_384;
const SPARE_COUNT = 3;

/** Every turn takes an image and gives one back. Using their memory again keeps the garbage collector idle. */
export class ImagePool {
  readonly #spares: ArrayBufferLike[] = [];

  take(length: number): Int32Array {
    const bytes = length * 4;
    const index = this.#spares.findIndex(({ byteLength }) => byteLength >= bytes && byteLength <= bytes * 1.5);
    const [spare] = index < 0 ? [] : this.#spares.splice(index, 1);
    return new Int32Array(spare ?? new ArrayBuffer(Math.ceil((bytes * 1.1) / STEP_BYTES) * STEP_BYTES), 0, length);
  }

  recycle(image: Int32Array): void {
    if (this.#spares.push(image.buffer) > SPARE_COUNT) this.#spares.shift();
  }
}
