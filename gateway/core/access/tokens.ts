import { sha256 } from '@noble/hashes/sha2.js';
import { checkName } from '../../../runtime/acl/address.ts';
import { MidgeError, quote, suggest } from '../../../runtime/base/errors.ts';
import { toHex, utf8 } from '../../../runtime/encoding/bytes.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { type Action, type Labels, OWNER } from '../../../runtime/node/api/caller.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable } from '../../../runtime/store/table.ts';

export type TokenRecord = {
  readonly name: string;
  readonly actions: readonly Action[];
  readonly labels: Labels;
  readonly createdAt: number;
  readonly expiresAt: number | null;
};

const TOKENS = defineTable<TokenRecord>('token', { codec: RECORD });

const SECRET_BYTES = 24;

/** Only this is stored, so a copy of the gateway's data gives no token away. */
export const digestOf = (secret: string): string => toHex(sha256(utf8(secret)));

/** The gateway's named API tokens. */
export class Tokens {
  readonly #byDigest: MemoryTable<TokenRecord>;

  constructor(private readonly services: Services) {
    this.#byDigest = new MemoryTable(services.journal, TOKENS);
  }

  async restore(): Promise<void> {
    await this.#byDigest.restore();
  }

  list(): TokenRecord[] {
    return this.#byDigest.values().sort((a, b) => a.createdAt - b.createdAt);
  }

  /** @returns the secret, which is not stored */
  create(name: string, actions: readonly Action[], labels: Labels, lifetime: number | undefined): string {
    const { time, randomBytes } = this.services;
    if (checkName(name) === OWNER.name || this.list().some((token) => token.name === name)) {
      throw new MidgeError('conflict', `there is already a token "${name}". Revoke it, or choose another name.`);
    }
    if (actions.includes('admin') && Object.keys(labels).length > 0) {
      throw new MidgeError('bad-input', 'an admin can make any token, so it cannot be limited to a label.');
    }
    const secret = `midge_${toHex(randomBytes(SECRET_BYTES))}`;
    const createdAt = time.now();
    const expiresAt = lifetime === undefined ? null : createdAt + lifetime;
    this.#byDigest.set(digestOf(secret), { name, actions, labels, createdAt, expiresAt });
    return secret;
  }

  revoke(name: string): void {
    const digest = this.#byDigest.keys().find((key) => this.#byDigest.get(key)?.name === name);
    if (digest === undefined) {
      const names = this.list().map((token) => token.name);
      throw new MidgeError('not-found', `there is no token ${quote(name)}. ${suggest(name, names)}`);
    }
    this.#byDigest.delete(digest);
  }

  find(digest: string): TokenRecord | undefined {
    const token = this.#byDigest.get(digest);
    return token && (token.expiresAt ?? Number.POSITIVE_INFINITY) > this.services.time.now() ? token : undefined;
  }
}
