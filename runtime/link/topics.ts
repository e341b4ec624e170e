import { fingerprintOf } from '../bundle/signed.ts';

export const DEFAULT_PREFIX = 'midge';
/** In place of a device's id: every device of the gateway. */
export const EVERYONE = 'all';

/** The MQTT topics of one gateway. A device's id in them is the fingerprint of its key. */
export class Topics {
  readonly #root: string;

  constructor(prefix: string, gatewayKey: Uint8Array) {
    this.#root = `${prefix}/${fingerprintOf(gatewayKey)}`;
  }

  up(device: string): string {
    return `${this.#root}/up/${device}`;
  }

  down(device: string): string {
    return `${this.#root}/down/${device}`;
  }
}
