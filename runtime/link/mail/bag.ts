import { concatBytes, NO_BYTES } from '../../encoding/bytes.ts';
import { type Cbor, decodeCbor, encodeCbor } from '../../encoding/cbor.ts';
import {
  beginHandshake,
  type Hello,
  helloFromItem,
  helloToItem,
  type KeySource,
  REFUSALS,
  type Refusal,
} from '../greetings.ts';
import type { Receipt } from '../intake.ts';
import { KEY_BYTES, type KeyPair, seal, TAG_BYTES, unseal } from '../noise.ts';
import { PacketType, typed } from '../packet.ts';
import { cargoIn, countIn, laneIn, listIn, malformed, type Run } from '../records.ts';
import { isMailAddress } from './mailer.ts';

/** What one mail carries. It needs no session, so it includes a hello. */
export interface Bag<Cargo = Run> {
  readonly hello: Hello;
  /** The sender's mail address, which a From line cannot be trusted for. */
  readonly address: string;
  readonly acknowledged: readonly Receipt[];
  readonly cargo: readonly Cargo[];
  /** The sender wants a bag back, although this one may hold no messages. */
  readonly asks: boolean;
  readonly refusal: Refusal | undefined;
}

/** The type byte, then Noise X's only handshake message, with no payload. */
const HEAD_BYTES = 1 + KEY_BYTES + (KEY_BYTES + TAG_BYTES) + TAG_BYTES;
/** Noise's largest message. */
const CHUNK_BYTES = 65_535;

function chunksOf(bytes: Uint8Array, size: number): Uint8Array[] {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) =>
    bytes.subarray(index * size, (index + 1) * size),
  );
}

export function sealBag(machine: KeySource, own: KeyPair, recipientKey: Uint8Array, bag: Bag<unknown[]>): Uint8Array {
  const handshake = beginHandshake(machine, 'X', own, recipientKey);
  const head = typed(PacketType.mail, handshake.write(NO_BYTES));
  const { sending } = handshake.split();
  const { hello, address, acknowledged, cargo, asks, refusal = null } = bag;
  const plaintext = encodeCbor([helloToItem(hello), address, acknowledged, cargo, asks, refusal]);
  const chunks = chunksOf(plaintext, CHUNK_BYTES - TAG_BYTES);
  return concatBytes(head, ...chunks.map((chunk, nonce) => seal(sending, nonce, chunk)));
}

/** @returns undefined unless it is whole, authentic and for this key */
export function openBag(
  machine: KeySource,
  own: KeyPair,
  sealed: Uint8Array,
): { senderKey: Uint8Array; bag: Bag } | undefined {
  const handshake = beginHandshake(machine, 'X', own);
  if (sealed[0] !== PacketType.mail || !handshake.read(sealed.subarray(1, HEAD_BYTES))) return undefined;
  const { receiving } = handshake.split();
  try {
    const chunks = chunksOf(sealed.subarray(HEAD_BYTES), CHUNK_BYTES).map((chunk, nonce) =>
      unseal(receiving, nonce, chunk),
    );
    return { senderKey: handshake.remoteKey, bag: bagFrom(decodeCbor(concatBytes(...chunks))) };
  } catch {
    return undefined;
  }
}

function bagFrom(item: Cbor): Bag {
  const [hello, address, acknowledged, records, asks, refusal] = listIn(item);
  const receiptIn = ([lane, run, next]: Cbor[]): Receipt => [laneIn(lane), countIn(run), countIn(next)];
  const runIn = (record: Cbor): Run => {
    const cargo = cargoIn(listIn(record));
    return cargo && 'items' in cargo ? cargo : malformed('record');
  };
  return {
    hello: helloFromItem(hello),
    address: isMailAddress(address) ? address : malformed('address'),
    acknowledged: listIn(acknowledged).map(listIn).map(receiptIn),
    cargo: listIn(records).map(runIn),
    asks: asks === true,
    refusal: REFUSALS.find((known) => known === refusal),
  };
}
