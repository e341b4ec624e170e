import { Socket } from 'node:net';
import pg from 'pg';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { systemReason } from '../../../runtime/platform/node/files.ts';
import { parseUrl } from '../../../runtime/platform/node/link-address.ts';
import { PARTITION } from '../../core/identity.ts';
import { pathOf } from './postgres-store.ts';
import { RELAY } from './relay.ts';

/*
 * Paths are compared byte by byte, as keys are in every other store. The relay's rows last for milliseconds, and have
 * a table of their own so that it is vacuumed often and cheaply. The lock keeps two first starts from colliding.
 */
const SCHEMA = `
  select pg_advisory_xact_lock(hashtext('midge'));
  create table if not exists midge_partitions (name text primary key, epoch integer not null, attempt bigint not null);
  create table if not exists midge_rows (path text collate "C" primary key, value bytea not null)
    partition by range (path);
  create table if not exists midge_relay_rows partition of midge_rows
    for values from ('${pathOf(PARTITION, RELAY)}') to ('${pathOf(PARTITION, RELAY)}~');
  create table if not exists midge_lasting_rows partition of midge_rows default;
  create table if not exists midge_gateways (
    id text primary key, url text not null, brokers text not null, connected integer not null, skew double precision not null,
    backend integer not null, joined_at timestamptz not null default now(), expires_at timestamptz not null)`;

/** A query plan made while a table was small is kept as it grows, so force every plan to use the index. */
const SESSION_SETTINGS = 'set enable_seqscan = off; set jit = off';

const CONNECT_TIMEOUT = 5000;
/** Without it, a connection that has silently gone would hold a commit for ever. */
const QUERY_TIMEOUT = 120_000;

export class Database extends pg.Pool {
  readonly #sockets: Set<Socket>;

  constructor(connectionString: string) {
    const sockets = new Set<Socket>();
    super({
      connectionString,
      keepAlive: true,
      connectionTimeoutMillis: CONNECT_TIMEOUT,
      query_timeout: QUERY_TIMEOUT,
      onConnect: (client) => client.on('error', () => undefined).query(SESSION_SETTINGS),
      stream() {
        const socket: Socket = new Socket().once('close', () => sockets.delete(socket));
        sockets.add(socket);
        return socket;
      },
    });
    this.#sockets = sockets;
    // A connection that breaks fails its query, if it has one, and is replaced at the next.
    this.on('error', () => undefined);
  }

  /** When one connection has gone silent, as at a failover, the others most likely have too. */
  dropConnections(): void {
    for (const socket of this.#sockets) socket.destroy();
  }
}

/** The password may be left out of the address, and given in PGPASSWORD or ~/.pgpass. No error quotes it. */
export async function openDatabase(address: string): Promise<Database> {
  const { host } = parseUrl(address, ['postgres', 'postgresql'], 'postgres://midge@db.example/fleet');
  const pool = new Database(address);
  try {
    await pool.query(SCHEMA);
    const { rows } = await pool.query('show synchronous_commit');
    if (rows[0].synchronous_commit === 'off')
      throw new Error('synchronous_commit is off, so a crash would lose messages');
    return pool;
  } catch (error) {
    await pool.end();
    throw new MidgeError('storage', `cannot use PostgreSQL at ${host}: ${systemReason(error)}.`);
  }
}
