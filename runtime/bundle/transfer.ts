import { deflateSync, Inflate } from 'fflate';
import { applyDelta, createDelta, getDeltaTargetSize } from 'fossil-delta';
import { MidgeError, messageOf } from '../base/errors.ts';
import { KiB } from '../base/units.ts';
import { concatBytes } from '../encoding/bytes.ts';
import { checkSize } from './bundle.ts';

/* A bundle on its way to a node: deflated (RFC 1951), after being made a Fossil delta if the node holds another. */

/** Deflate expands at most 1,032 times, so input is taken this much at a time and the output watched. */
const INPUT_STEP = KiB;
/** A delta that found nothing to copy is this much longer than its target, at most. */
const DELTA_OVERHEAD = 32;

/** A delta starts with this much of its base's id: enough to tell a node's few bundles apart. */
export const BASE_ID_BYTES = 4;

export function packBundle(bytes: Uint8Array, base?: Uint8Array): Uint8Array {
  return deflateSync(base ? createDelta(base, bytes) : bytes, { level: 9 });
}

/** The result must still be verified. */
export function unpackBundle(packed: Uint8Array, base: Uint8Array | undefined, limit: number): Uint8Array {
  try {
    if (!base) return inflate(packed, limit);
    const delta = inflate(packed, limit + DELTA_OVERHEAD);
    checkSize(getDeltaTargetSize(delta), limit);
    return applyDelta(base, delta);
  } catch (error) {
    if (error instanceof MidgeError) throw error;
    throw new MidgeError('bad-bundle', `the transfer cannot be unpacked: ${messageOf(error)}.`);
  }
}

function inflate(packed: Uint8Array, limit: number): Uint8Array {
  const pieces: Uint8Array[] = [];
  let size = 0;
  const inflater = new Inflate((piece) => {
    size += piece.length;
    checkSize(size, limit);
    pieces.push(piece);
  });
  for (let start = 0; start < packed.length; start += INPUT_STEP) {
    inflater.push(packed.subarray(start, start + INPUT_STEP), start + INPUT_STEP >= packed.length);
  }
  return concatBytes(...pieces);
}
