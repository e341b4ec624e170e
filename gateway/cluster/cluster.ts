import { setTimeout as delay } from 'node:timers/promises';
import { MidgeError, messageOf } from '../../runtime/errors.ts';
import { saveApiUrl } from '../../runtime/nodejs/api-file.ts';
import { makePrivateFolder } from '../../runtime/nodejs/files.ts';
import { shareFolderFiles } from '../keeping/folder-files.ts';
import { type GatewayServer, hostsOf, type ServerOptions, startGateway } from '../server.ts';
import { openDatabase } from './database.ts';
import { LEASE_MILLISECONDS, Lease } from './lease.ts';
import { PostgresStore } from './postgres-store.ts';
import { startStandby } from './standby.ts';

const ASK_EVERY = 500;

export interface ClusterOptions extends Omit<ServerOptions, 'store'> {
  /** The address of a PostgreSQL database. */
  readonly database: string;
  /** Where the other gateways reach this one's API, if not at its own host and port. */
  readonly advertise?: string;
  /** Ends it. The lease is handed back, so that another gateway takes over at once. */
  readonly signal: AbortSignal;
  onActive(server: GatewayServer): void;
  onStandby(url: string): void;
  onNotice(text: string): void;
}

/** Runs one of the gateways that share a database. One at a time serves the fleet, and the rest stand by. */
export async function runClusterMember(options: ClusterOptions): Promise<void> {
  const pool = await openDatabase(options.database);
  const lease = new Lease(pool);
  try {
    makePrivateFolder(options.data);
    await shareFolderFiles(pool, options.data);
    for (let { port } = options; !options.signal.aborted; ) {
      port = await standBy(lease, { ...options, port });
      if (!options.signal.aborted) await serve(lease, { ...options, port, store: new PostgresStore(pool) });
    }
  } finally {
    await inTime(lease.release());
    await inTime(pool.end());
  }
}

/** @returns the API's port, once this gateway has the lease */
async function standBy(lease: Lease, { host, port, data, signal, onStandby }: ClusterOptions): Promise<number> {
  const standby = await startStandby(host, port);
  const url = `http://${hostsOf(host).ownHost}:${standby.port}`;
  for (let isFirst = true; !signal.aborted && !(await inTime(lease.take(undefined))); isFirst = false) {
    standby.active = await inTime(lease.holdersUrl());
    if (isFirst) {
      saveApiUrl(data, url);
      onStandby(url);
    }
    await pause(signal);
  }
  standby.close();
  return standby.port;
}

async function serve(lease: Lease, options: ClusterOptions & ServerOptions): Promise<void> {
  const { host, port, advertise = `http://${hostsOf(host).publicHost}:${port}`, onNotice } = options;
  const ending = new AbortController();
  // From now, since reading a large fleet may take longer than a lease lasts.
  const holding = hold(lease, advertise, ending.signal, options.signal);
  try {
    const server = await startGateway(options);
    const { journal } = server.gateway.node.services;
    options.onActive(server);
    // A gateway that has been fenced out of the store can do nothing, whatever its lease says.
    const fenced = async (): Promise<void> => {
      while (!ending.signal.aborted && journal.trouble?.code !== 'conflict') await pause(ending.signal);
    };
    await Promise.race([holding, fenced()]);
    if (!options.signal.aborted) onNotice('this gateway has lost the fleet to another, or lost its database.');
    await inTime(server.close());
  } catch (error) {
    // Wrong settings will not mend themselves, but a database that went away in mid-start may.
    if (error instanceof MidgeError) throw error;
    onNotice(`could not take the fleet over: ${messageOf(error)}.`);
  } finally {
    ending.abort();
    await holding;
  }
}

/** Renews the lease until it is lost, or until any of the signals. */
async function hold(lease: Lease, url: string, ...signals: AbortSignal[]): Promise<void> {
  const signal = AbortSignal.any(signals);
  for (let renewedAt = performance.now(); !signal.aborted; await pause(signal)) {
    const isHeld = await inTime(lease.take(url));
    if (isHeld) renewedAt = performance.now();
    else if (isHeld === false || performance.now() - renewedAt > LEASE_MILLISECONDS) return;
  }
}

const pause = (signal: AbortSignal): Promise<void> => delay(ASK_EVERY, undefined, { signal }).catch(() => undefined);

/** Nothing, if the database fails or takes longer than a lease lasts. */
function inTime<T>(work: Promise<T>): Promise<T | undefined> {
  return Promise.race([work.catch(() => undefined), delay(LEASE_MILLISECONDS, undefined, { ref: false })]);
}
