import { randomUUID } from 'node:crypto';
import type { Pool } from 'pg';

/** By the database's clock, so the gateways' own need not agree. */
export const LEASE_MILLISECONDS = 4000;

const TAKE = `
  insert into midge_leases values ('fleet', $1, $2, now() + interval '${LEASE_MILLISECONDS} ms')
  on conflict (name) do update set holder = $1, url = $2, expires_at = excluded.expires_at
  where midge_leases.holder = $1 or midge_leases.expires_at < now()`;

/** Says which gateway serves the fleet. It only keeps two from trying at once: the store's epoch keeps them safe. */
export class Lease {
  readonly #holder = randomUUID();

  constructor(private readonly pool: Pool) {}

  /**
   * Takes the lease if it is free, or renews it.
   * @param url where the other gateways can reach this one, once they can
   */
  async take(url: string | undefined): Promise<boolean> {
    return (await this.pool.query(TAKE, [this.#holder, url])).rowCount === 1;
  }

  async holdersUrl(): Promise<string | undefined> {
    return (await this.pool.query('select url from midge_leases where expires_at >= now()')).rows[0]?.url ?? undefined;
  }

  async release(): Promise<void> {
    await this.pool.query('delete from midge_leases where holder = $1', [this.#holder]);
  }
}
