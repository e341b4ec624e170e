import { toHex } from '../../../runtime/encoding/bytes.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { type Caller, checkMay } from '../../../runtime/node/api/caller.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import { digestOf } from './tokens.ts';

/** A code or a session. It stands in for an API token, and lapses with it. */
interface Pass {
  /** The token's digest. */
  readonly token: string;
  readonly expiresAt: number;
}

interface Link extends Pass {
  usesLeft: number;
}

/** The digests of what a caller showed, and of the token behind it. */
interface Proof {
  readonly shown: string;
  readonly token: string;
}

export const SESSIONS = defineTable<Pass>('console-session');

const LINK_LIFETIME = 15 * 60_000;
const SESSION_LIFETIME = 30 * 86_400_000;
/** Links for each token, and as many sessions. One more ends the oldest. */
const MOST_PASSES = 100;
const SECRET_BYTES = 24;

/**
 * Keeps API tokens out of browsers. A link holds a code, which a browser trades for a session, so the code in its
 * history is useless. Links are in RAM, and sessions outlast a restart.
 */
export class SignIns {
  readonly #links = new Map<string, Link>();
  readonly #sessions: MemoryTable<Pass>;
  readonly #proofs = new WeakMap<Caller, Proof>();

  /** @param holderOf who holds the API token that has this digest */
  constructor(
    private readonly services: Services,
    private readonly holderOf: (digest: string) => Caller | undefined,
  ) {
    this.#sessions = new MemoryTable(services.journal, SESSIONS);
  }

  async restore(): Promise<void> {
    await this.#sessions.restore();
  }

  /** Who holds a token, a session or a code. A code allows nothing but to open a session. */
  identify(secret: string): Caller | undefined {
    const shown = digestOf(secret);
    const pass = this.#sessions.get(shown) ?? this.#links.get(shown);
    const token = pass && pass.expiresAt > this.services.time.now() ? pass.token : shown;
    const holder = this.holderOf(token);
    if (!holder) return undefined;
    const isSession = this.#sessions.has(shown);
    const hasLapsed = (): boolean => Boolean(holder.hasLapsed?.()) || (isSession && !this.#sessions.has(shown));
    const caller = { ...holder, hasLapsed, ...(this.#links.has(shown) && { actions: [] }) };
    this.#proofs.set(caller, { shown, token });
    return caller;
  }

  /** @returns the code */
  makeLink(token: string, lifetime = LINK_LIFETIME, uses = 1): string {
    for (const digest of this.#surplus(this.#links, token)) this.#links.delete(digest);
    const code = this.#newSecret();
    this.#links.set(digestOf(code), { token, expiresAt: this.services.time.now() + lifetime, usesLeft: uses });
    return code;
  }

  /** @returns the session's secret */
  open(caller: Caller): string {
    const { shown, token } = this.proofOf(caller);
    // The link may have been spent since the caller was identified.
    checkMay(this.#links.has(shown) ? (this.holderOf(token) ?? caller) : caller, 'read');
    const link = this.#links.get(shown);
    if (link && --link.usesLeft === 0) this.#links.delete(shown);
    for (const digest of this.#surplus(this.#sessions, token)) this.#sessions.delete(digest);
    const secret = this.#newSecret();
    this.#sessions.set(digestOf(secret), { token, expiresAt: this.services.time.now() + SESSION_LIFETIME });
    return secret;
  }

  close(caller: Caller): void {
    this.#sessions.delete(this.proofOf(caller).shown);
  }

  /** The passes that have ended, and those that must go to make room for another of this token's. */
  #surplus(passes: Iterable<[string, Pass]>, token: string): string[] {
    const now = this.services.time.now();
    const latestFirst = [...passes].sort(([, a], [, b]) => b.expiresAt - a.expiresAt);
    const ended = latestFirst.filter(([, pass]) => pass.expiresAt <= now || !this.holderOf(pass.token));
    const crowdedOut = latestFirst.filter(([, pass]) => pass.token === token).slice(MOST_PASSES - 1);
    return [...ended, ...crowdedOut].map(([digest]) => digest);
  }

  proofOf(caller: Caller): Proof {
    return this.#proofs.get(caller) as Proof;
  }

  #newSecret(): string {
    return toHex(this.services.randomBytes(SECRET_BYTES));
  }
}
