import { sha256 } from '@noble/hashes/sha2.js';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { ValueObject } from '../../../runtime/encoding/value.ts';

/*
 * A tag is the id of the rollout that put an agent in place, `p` if it is pinned and, after a dot, the mark of its
 * config. Devices report it back, so the gateway need remember nothing to see whether they run what they should.
 */

export const tagOf = (rollout: number, isPinned: boolean, configMark: string): string =>
  `${rollout}${isPinned ? 'p' : ''}${configMark && `.${configMark}`}`;

/** A gateway that was restored from a backup may use an id again, so the id alone would not say which config it is. */
export const configMarkOf = (rollout: number, config: ValueObject): string =>
  `${rollout}-${toHex(sha256(encodeCbor(config))).slice(0, 6)}`;

export const rolloutIdIn = (tag: string): number => Number.parseInt(tag, 10) || 0;
export const rolloutIdsIn = (tag: string): number[] => tag.split('.').map(rolloutIdIn);
export const configMarkIn = (tag: string): string => tag.split('.')[1] ?? '';
