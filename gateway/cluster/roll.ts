import { randomUUID } from 'node:crypto';
import type { Pool } from 'pg';
import type { Colleague } from './branches.ts';

/** By the database's clock, so the gateways' own need not agree. */
export const LEASE_MILLISECONDS = 4000;

export interface Lease extends Colleague {
  /** How many brokers it is connected to. */
  readonly brokers: number;
  /** By how many milliseconds its clock is ahead of the database's. */
  readonly skew: number;
}

const RENEW = `
  with lapsed as (delete from midge_gateways where expires_at < now() and id <> $1)
  insert into midge_gateways as own (id, url, brokers, skew, expires_at)
  values ($1, $2, $3, $4 - extract(epoch from now()) * 1000, now() + interval '${LEASE_MILLISECONDS} ms')
  on conflict (id) do update set brokers = $3, skew = excluded.skew, expires_at = excluded.expires_at,
    joined_at = case when own.expires_at < now() then now() else own.joined_at end`;

const LIST = 'select id, url, brokers, skew from midge_gateways where expires_at >= now() order by joined_at, id';

/**
 * The gateways that are running, each with a lease in the database. The one that has been there longest leads. That
 * only keeps two from trying at once: the store's epoch and the devices' owner rows are what keep them safe.
 */
export class Roll {
  readonly id = randomUUID();

  constructor(private readonly pool: Pool) {}

  /** Renews this gateway's lease. @returns all that are running, the lead's first */
  async answer(url: string, brokers: number): Promise<Lease[]> {
    const client = await this.pool.connect();
    try {
      // With a connection in hand, so that no wait for one passes for skew.
      await client.query({ name: 'renew', text: RENEW, values: [this.id, url, brokers, Date.now()] });
      return (await client.query<Lease>({ name: 'leases', text: LIST })).rows;
    } finally {
      client.release();
    }
  }

  async leave(): Promise<void> {
    await this.pool.query('delete from midge_gateways where id = $1', [this.id]);
  }
}
