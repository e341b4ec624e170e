import { fingerprintOf } from '../bundle/signed.ts';
import { toHex } from '../encoding/bytes.ts';

export const DEFAULT_PREFIX = 'midge';
/** The first two digits of a device's id. Gateways that share a fleet divide these between them. */
export const GROUPS: readonly string[] = Array.from({ length: 256 }, (_, byte) => toHex(Uint8Array.of(byte)));

export const groupOf = (deviceKey: Uint8Array): string => fingerprintOf(deviceKey).slice(0, 2);

export interface DeviceTopics {
  readonly publishesTo: string;
  readonly subscribesTo: string[];
}

/** The MQTT topics of one gateway. A device's id is the fingerprint of its key, and is two levels: its group and the rest. */
export class Topics {
  readonly #root: string;

  constructor(prefix: string, gatewayKey: Uint8Array) {
    this.#root = `${prefix}/${fingerprintOf(gatewayKey)}`;
  }

  of(deviceKey: Uint8Array): DeviceTopics {
    const id = fingerprintOf(deviceKey);
    const group = id.slice(0, 2);
    const levels = `${group}/${id.slice(2)}`;
    return { publishesTo: this.up(levels), subscribesTo: [this.down(levels), this.down(group)] };
  }

  up(levels: string): string {
    return `${this.#root}/up/${levels}`;
  }

  down(levels: string): string {
    return `${this.#root}/down/${levels}`;
  }
}
