import type { Services } from '../../../runtime/host/services.ts';
import type { Refusal } from '../../../runtime/link/greetings.ts';
import { inviteIdOf } from '../../../runtime/link/join-token.ts';
import type { Labels } from '../../../runtime/node/api/caller.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable } from '../../../runtime/store/table.ts';

/** A join token, as the gateway keeps it. Spent ones stay, so that their holder can be told so. */
export type Invite = {
  /** The device's name or, for a shared token, how its devices' names start. */
  readonly name: string;
  readonly isShared: boolean;
  readonly labels: Labels;
  readonly expiresAt: number;
  readonly usesLeft: number;
};

const INVITES = defineTable<Invite>('invite', { codec: RECORD });

const SECRET_BYTES = 16;
/** How many spent or expired invites are kept for each name. An older one is refused as unknown. */
const KEPT_ENDED = 8;

export class Invites {
  readonly #byId: MemoryTable<Invite>;
  readonly #idsByName = new Map<string, string[]>();

  constructor(private readonly services: Services) {
    this.#byId = new MemoryTable(services.journal, INVITES);
  }

  async restore(): Promise<void> {
    for (const [id, { name }] of await this.#byId.restore()) this.#index(name, id);
  }

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  /** The invites that can still be used. */
  get live(): Invite[] {
    return this.#byId.values().filter((invite) => this.#isLive(invite));
  }

  /** @returns the secret for its join token */
  issue(invite: Invite): Uint8Array {
    const secret = this.services.randomBytes(SECRET_BYTES);
    const id = inviteIdOf(secret);
    const ended = this.#named(invite.name).filter(([, other]) => !this.#isLive(other));
    for (const [old] of ended.slice(0, -KEPT_ENDED)) this.#byId.delete(old);
    this.#byId.set(id, invite);
    this.#index(invite.name, id);
    return secret;
  }

  check(secret: Uint8Array | undefined): Invite | Refusal {
    const invite = secret && this.#byId.get(inviteIdOf(secret));
    if (!invite) return 'unknown';
    if (invite.usesLeft === 0) return 'spent';
    return this.#hasExpired(invite) ? 'expired' : invite;
  }

  spend(secret: Uint8Array, invite: Invite): void {
    this.#byId.set(inviteIdOf(secret), { ...invite, usesLeft: invite.usesLeft - 1 });
  }

  /** @returns how many could still have been used */
  withdraw(name: string, isUnwanted: (invite: Invite) => boolean): number {
    const live = this.#named(name).filter(([, invite]) => this.#isLive(invite) && isUnwanted(invite));
    for (const [id, invite] of live) this.#byId.set(id, { ...invite, expiresAt: 0 });
    return live.length;
  }

  #isLive(invite: Invite): boolean {
    return invite.usesLeft > 0 && !this.#hasExpired(invite);
  }

  #hasExpired({ expiresAt }: Invite): boolean {
    return expiresAt < this.services.time.now();
  }

  #named(name: string): [id: string, Invite][] {
    return (this.#idsByName.get(name) ?? []).map((id) => [id, this.#byId.get(id) as Invite]);
  }

  /** Also drops the ids of deleted invites. */
  #index(name: string, id: string): void {
    this.#idsByName.set(name, (this.#idsByName.get(name) ?? []).filter((other) => this.has(other)).concat(id));
  }
}
