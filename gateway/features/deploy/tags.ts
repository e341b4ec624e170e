import { sha256 } from '@noble/hashes/sha2.js';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { encodeCbor } from '../../../runtime/encoding/cbor.ts';
import type { ValueObject } from '../../../runtime/encoding/value.ts';

/*
 * The form of a tag, such as `12p.9-3fa2c1`: the rollout that installed the agent, `p` if it is pinned, and the mark of
 * its config. A device takes an install's `replyWith`, up to any space, as the agent's tag, and reports it back. After
 * a restore that is the only trace of the rollouts that the gateway has lost, so it cannot be an opaque id.
 */

export interface Tag {
  /** 0 if no rollout installed the agent. */
  readonly rollout: number;
  /** Empty if no rollout configured it. */
  readonly configMark: string;
  readonly configRollout: number;
}

export const tagOf = (rollout: number, isPinned: boolean, configMark: string): string =>
  `${rollout}${isPinned ? 'p' : ''}${configMark && `.${configMark}`}`;

/** It includes a hash, since a gateway that was restored from a backup may use a rollout id again. */
export const configMarkOf = (rollout: number, config: ValueObject): string =>
  `${rollout}-${toHex(sha256(encodeCbor(config))).slice(0, 6)}`;

export function readTag(tag = ''): Tag {
  const configMark = tag.split('.')[1] ?? '';
  return { rollout: Number.parseInt(tag, 10) || 0, configMark, configRollout: Number.parseInt(configMark, 10) || 0 };
}
