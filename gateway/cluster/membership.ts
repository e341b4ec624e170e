import { randomUUID } from 'node:crypto';
import { setTimeout as delay, setImmediate } from 'node:timers/promises';
import type { Pool, PoolClient } from 'pg';
import type { LiveBranch } from '../features/cluster/branches.ts';

/** By the database's clock, so the gateways' own need not agree. */
export const LEASE_MILLISECONDS = 4000;

/** Gives undefined if the work fails, or takes longer than a lease lasts. */
export function withinLease<T>(work: Promise<T>): Promise<T | undefined> {
  // In a busy process timers run before I/O, so wait one more tick for an answer that has already arrived.
  const tooLate = delay(LEASE_MILLISECONDS, undefined, { ref: false }).then(() => setImmediate(undefined));
  return Promise.race([work.catch(() => undefined), tooLate]);
}

export interface Lease extends LiveBranch {
  /** The addresses of its MQTT brokers. */
  readonly brokers: string;
  /** How many of those it is connected to. */
  readonly connected: number;
  /** By how many milliseconds its clock is ahead of the database's. */
  readonly skew: number;
}

/** A process that crashes closes its connection, and need not be waited for. */
const IS_RUNNING = 'expires_at >= now() and backend in (select pid from pg_stat_activity)';

const RENEW = `
  with lapsed as (delete from midge_gateways where id <> $1 and not (${IS_RUNNING})),
  renewed as (
    insert into midge_gateways as own (id, url, brokers, connected, skew, backend, expires_at)
    values (
      $1, $2, $3, $4, $5 - extract(epoch from now()) * 1000, pg_backend_pid(), now() + interval '${LEASE_MILLISECONDS} ms')
    on conflict (id) do update
    set connected = $4, skew = excluded.skew, backend = excluded.backend, expires_at = excluded.expires_at,
      joined_at = case when $6 or own.expires_at < now() then now() else own.joined_at end
    returning *)
  select id, url, brokers, connected, skew
  from (table renewed union all select * from midge_gateways where id <> $1 and ${IS_RUNNING}) as running
  order by joined_at, id`;

/**
 * The gateways that are running, each with a lease in the database. The one that has been there longest leads. That
 * only keeps two from trying at once: the store's epoch and the devices' owner rows are what keep them safe.
 */
export class Membership {
  readonly id = randomUUID();
  #isYielding = false;

  /** Makes this gateway the newest member at its next renewal, so that another leads. */
  yieldLead(): void {
    this.#isYielding = true;
  }

  /**
   * Renews this gateway's lease, which also ends with the connection.
   * @param connection must be otherwise idle: time spent in a queue would shorten the lease and be measured as skew
   * @returns the running leases, the lead's first
   */
  async renew(connection: PoolClient, { url, brokers, connected }: Omit<Lease, 'id' | 'skew'>): Promise<Lease[]> {
    const values = [this.id, url, brokers, connected, Date.now(), this.#isYielding];
    this.#isYielding = false;
    return (await connection.query<Lease>({ name: 'renew', text: RENEW, values })).rows;
  }
}

/** The URL of that gateway, if it is running. */
export async function addressOfRunning(pool: Pool, id: string): Promise<string | undefined> {
  return (await pool.query(`select url from midge_gateways where id = $1 and ${IS_RUNNING}`, [id])).rows[0]?.url;
}
