import { unpack } from '../../../runtime/acl/cbor-form.ts';
import { sleep } from '../../../runtime/base/clock.ts';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import { RETRY_WHEN_HELD_UP } from '../../../runtime/link/unpacker.ts';
import { type StoredTable, subkey } from '../../../runtime/store/table.ts';
import type { TakeOver } from '../../core/devices/admission.ts';
import type { Gateway } from '../../core/gateway.ts';
import { Owners } from './owners.ts';
import { BatchReader, helloIn, type SessionInfo, TO_BRANCH, TO_LEAD, type ToLead } from './relay.ts';
import { RemoteBranch } from './remote-branch.ts';
import { RemoteConnection } from './remote-connection.ts';
import { SingleFlight } from './single-flight.ts';

type Batch = readonly [branch: string, key: string, events: Uint8Array];

/** A gateway whose lease is running. */
export interface LiveBranch {
  readonly id: string;
  readonly url: string;
}

/**
 * The lead's end of the relay: it takes what the branches have stored, and answers them. A lone gateway has no
 * branches, but may have been restored from a backup that caught their messages on the way.
 */
export class Branches {
  /** A row for this branch is on disk. */
  readonly written = new Emitter<[branch: string]>();
  readonly owners: Owners;
  readonly #branches = new Map<string, RemoteBranch>();
  readonly #reads = new SingleFlight(
    () => this.#collect(),
    (error) => this.gateway.node.notice(`cannot take in what the other gateways have stored: ${messageOf(error)}`),
  );
  readonly #reader: BatchReader<ToLead>;
  #generation = 0;
  #hasLeftovers = false;
  #isClosed = false;

  constructor(private readonly gateway: Gateway) {
    const { node } = gateway;
    this.#reader = new BatchReader(node.services.clock);
    this.owners = new Owners(node.services.journal, () => this.catchUp());
    const { time } = node.services;
    time.clockSet.on(() => {
      for (const branch of this.#branches.values()) branch.send({ kind: 'clock', time: time.now() });
    });
  }

  async start(): Promise<void> {
    // Not `catchUp`, which would wait in silence if the store cannot be read.
    for await (const row of TO_LEAD.scanByOwner(this.gateway.node.services.journal)) await this.#takeRow(row, false);
    await this.#sweep();
  }

  /** Reads the rows that the branches have written. */
  collect(): void {
    this.#reads.ask();
  }

  /** Takes all that the branches have stored so far. @returns false if the gateway has closed instead */
  async catchUp(): Promise<boolean> {
    await this.#reads.next();
    return !this.#isClosed;
  }

  /** Called at each heartbeat. The devices of a branch that has gone are offline until they connect to another. */
  updateBranches(live: readonly LiveBranch[]): void {
    if (this.#isClosed) return;
    // Branches read this gateway's clock from the leases, so look for a step before they follow it unannounced.
    this.gateway.node.services.time.review();
    for (const branch of this.#branches.values()) {
      if (live.some(({ id }) => id === branch.id)) continue;
      this.#branches.delete(branch.id);
      this.#hasLeftovers = true;
      branch.end('lost');
    }
    for (const { id, url } of live) {
      const branch = this.#branchWithId(id);
      branch.url = url;
      branch.dropSilent(this.gateway.machine.clock.monotonic());
    }
    this.collect();
  }

  close(): void {
    this.#isClosed = true;
    for (const branch of this.#branches.values()) branch.end('closing');
  }

  #branchWithId(id: string): RemoteBranch {
    const { services, run } = this.gateway.node;
    const branch =
      this.#branches.get(id) ??
      new RemoteBranch(services.journal, id, `${run}-${this.#generation++}`, () => this.written.emit(id));
    this.#branches.set(id, branch);
    return branch;
  }

  async #collect(): Promise<boolean> {
    const { journal } = this.gateway.node.services;
    const rows = await this.#read(TO_LEAD);
    for (const row of rows ?? []) await this.#takeRow(row, true);
    if (this.#hasLeftovers) await this.#sweep();
    // Until their deletion is on disk, the next read would find them again.
    if (rows?.length) await journal.committed();
    return rows !== undefined || this.#isClosed;
  }

  /** Undefined if the store cannot be read just now. Each branch keeps its rows to a few MiB. */
  async #read(table: StoredTable<Uint8Array>): Promise<Batch[] | undefined> {
    const rows: Batch[] = [];
    try {
      for await (const row of table.scanByOwner(this.gateway.node.services.journal)) rows.push(row);
      return rows;
    } catch {
      return undefined;
    }
  }

  /** Deletes the rows that were written for branches that have gone. */
  async #sweep(): Promise<void> {
    const { journal } = this.gateway.node.services;
    this.#hasLeftovers = false;
    await journal.committed();
    const rows = await this.#read(TO_BRANCH);
    this.#hasLeftovers ||= !rows;
    for (const [id, rest] of rows ?? []) {
      const [key, current] = [subkey(id, rest), this.#branches.get(id)?.table.prefix];
      if (!current || !TO_BRANCH.keyOf(key).startsWith(current)) TO_BRANCH.delete(journal, key);
    }
  }

  /** @param isAnswered false for what was stored before this gateway started, of which only messages still matter */
  async #takeRow([id, key, events]: Batch, isAnswered: boolean): Promise<void> {
    await this.#reader.read(events, async (event) => {
      if (event.kind === 'message') await this.#takeMessage(event);
      else if (isAnswered && !this.#isClosed) this.#answer(event, this.#branchWithId(id));
    });
    if (!this.#isClosed) TO_LEAD.delete(this.gateway.node.services.journal, subkey(id, key));
  }

  async #takeMessage({ device, receipt, bytes }: ToLead & { kind: 'message' }): Promise<void> {
    const parcel = bytes ? unpack(bytes) : undefined;
    while (parcel && !this.#isClosed && this.gateway.node.mustWait(parcel))
      await sleep(this.gateway.machine.clock, RETRY_WHEN_HELD_UP);
    const channel = this.gateway.fleet.withKey(device)?.channel;
    if (!this.#isClosed && channel?.intake.advance(receipt)) channel.take(receipt[0], parcel);
  }

  #answer(event: Exclude<ToLead, { kind: 'message' }>, branch: RemoteBranch): void {
    if (event.kind === 'hello') {
      const { question, key, hello } = event;
      this.gateway.admission.admit(key, helloIn(hello), (verdict) =>
        branch.send({ kind: 'verdict', question, verdict }),
      );
    } else if (event.kind === 'traffic') {
      this.gateway.acceptor.dropped += event.dropped;
      for (const traffic of event.calls) branch.connections.get(traffic.call)?.addTraffic(traffic);
    } else if (event.kind === 'claim') this.#grant(event, branch);
    else if (event.kind === 'present') this.#adopt(event, branch);
    else if (event.kind === 'acknowledged') branch.connections.get(event.call)?.acknowledge(event.lane, event.next);
    else if (event.kind === 'troubles') branch.connections.get(event.call)?.member.health.hearTroubles(event.troubles);
    else branch.connections.get(event.call)?.end('lost');
  }

  #grant(event: SessionInfo, branch: RemoteBranch): void {
    if (branch.connections.has(event.call)) return;
    const takeOver: TakeOver = (device, done) => this.owners.handOver(device, branch.id, done);
    this.gateway.admission.claim({ ...event, hello: helloIn(event.hello) }, takeOver, (member) => {
      if (member && !branch.isOver) new RemoteConnection(branch, member, event, this.gateway.machine.clock).grant();
      else branch.send({ kind: 'end', call: event.call, cause: 'lost' });
    });
  }

  #adopt(event: ToLead & { kind: 'present' }, branch: RemoteBranch): void {
    if (branch.connections.has(event.call)) return;
    const member = this.gateway.fleet.withKey(event.device);
    if (member && this.owners.isSettledOn(event.device, branch.id))
      new RemoteConnection(branch, member, event, this.gateway.machine.clock).adopt(event.silentFor ?? 0);
    else branch.send({ kind: 'end', call: event.call, cause: 'lost' });
  }
}
