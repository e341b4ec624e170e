import { x25519 } from '@noble/curves/ed25519.js';
import { randomBytes } from '@noble/hashes/utils.js';
import { Engine } from '../../engine/engine.ts';
import type { LinkedMachine } from '../../node/machine.ts';
import { browserClock } from './clock.ts';
import { IndexedDbStore } from './indexed-db-store.ts';

export interface BrowserMachine extends LinkedMachine {
  readonly store: IndexedDbStore;
}

export async function openBrowserMachine(): Promise<BrowserMachine> {
  const wasm = await WebAssembly.compile(await (await fetch('engine.wasm')).arrayBuffer());
  return {
    store: new IndexedDbStore('midge'),
    clock: browserClock(),
    randomBytes,
    engine: new Engine({ wasm, randomBytes }),
    keyPairFrom: (secretKey) => ({
      publicKey: x25519.getPublicKey(secretKey),
      agree: (otherKey) => x25519.getSharedSecret(secretKey, otherKey),
    }),
  };
}
