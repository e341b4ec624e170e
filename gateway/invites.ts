import { decodeStored, encodeCbor } from '../runtime/encoding/cbor.ts';
import type { Services } from '../runtime/host/services.ts';
import type { Refusal } from '../runtime/link/greetings.ts';
import { inviteIdOf } from '../runtime/link/join-token.ts';
import type { Labels } from '../runtime/node/caller.ts';

/** A join token, as the gateway keeps it. Spent ones stay, so that their holder can be told so. */
export type Invite = {
  /** The device's name or, for a shared token, how its devices' names start. */
  readonly name: string;
  readonly isShared: boolean;
  readonly labels: Labels;
  readonly expiresAt: number;
  readonly usesLeft: number;
};

const SECRET_BYTES = 16;

export class Invites {
  readonly #byId = new Map<string, Invite>();

  constructor(private readonly services: Services) {}

  async restore(): Promise<void> {
    for await (const [id, bytes] of this.services.journal.scan('invite/'))
      this.#byId.set(id, decodeStored<Invite>(bytes));
  }

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  /** @returns the secret for its join token */
  issue(invite: Invite): Uint8Array {
    const secret = this.services.randomBytes(SECRET_BYTES);
    this.#save(inviteIdOf(secret), invite);
    return secret;
  }

  check(secret: Uint8Array | undefined): Invite | Refusal {
    const invite = secret && this.#byId.get(inviteIdOf(secret));
    if (!invite) return 'unknown';
    if (invite.usesLeft === 0) return 'spent';
    return invite.expiresAt < this.services.time.now() ? 'expired' : invite;
  }

  spend(secret: Uint8Array, invite: Invite): void {
    this.#save(inviteIdOf(secret), { ...invite, usesLeft: invite.usesLeft - 1 });
  }

  /** @returns how many could still have been used */
  withdraw(isUnwanted: (invite: Invite) => boolean): number {
    const now = this.services.time.now();
    const live = [...this.#byId].filter(
      ([, invite]) => invite.usesLeft > 0 && invite.expiresAt >= now && isUnwanted(invite),
    );
    for (const [id, invite] of live) this.#save(id, { ...invite, expiresAt: 0 });
    return live.length;
  }

  #save(id: string, invite: Invite): void {
    this.#byId.set(id, invite);
    this.services.journal.put(`invite/${id}`, encodeCbor(invite));
  }
}
