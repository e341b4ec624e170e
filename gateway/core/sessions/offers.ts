import type { Path } from '../../../runtime/link/transport.ts';
import type { Offer } from './connection.ts';

const OFFERS_A_DEVICE = 6;

/** The welcomes that no device has taken up yet. */
export class Offers {
  readonly #byPath = new Map<string, Set<Offer>>();
  readonly #byDevice = new Map<string, Offer[]>();

  add(offer: Offer): void {
    const offers = this.#byDevice.get(offer.device) ?? [];
    this.#byDevice.set(offer.device, offers);
    if (offers.push(offer) > OFFERS_A_DEVICE) this.#remove(offers.shift() as Offer);
    this.#byPath.set(offer.path.id, (this.#byPath.get(offer.path.id) ?? new Set()).add(offer));
  }

  on(path: Path): Iterable<Offer> {
    return this.#byPath.get(path.id) ?? [];
  }

  withdraw(device: string): void {
    for (const offer of this.#byDevice.get(device) ?? []) this.#remove(offer);
    this.#byDevice.delete(device);
  }

  clear(): void {
    this.#byPath.clear();
    this.#byDevice.clear();
  }

  #remove(offer: Offer): void {
    const offers = this.#byPath.get(offer.path.id);
    offers?.delete(offer);
    if (offers?.size === 0) this.#byPath.delete(offer.path.id);
  }
}
