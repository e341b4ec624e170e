import { unpack } from '../../../runtime/acl/cbor-form.ts';
import { sleep } from '../../../runtime/base/clock.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import { RETRY_WHEN_HELD_UP } from '../../../runtime/link/unpacker.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Row } from '../../../runtime/store/store.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import type { AdmissionControl } from '../../core/sessions/admission.ts';
import { BranchContact } from './branch-contact.ts';
import { NoteReader } from './note-reader.ts';
import { Owners } from './owners.ts';
import { type CallNote, helloIn, TO_BRANCH, TO_LEAD, type ToLead } from './relay.ts';
import { RemoteConnection } from './remote-connection.ts';
import { SingleFlight } from './single-flight.ts';

/** A gateway whose lease is running. */
export interface Colleague {
  readonly id: string;
  readonly url: string;
}

/**
 * The lead's end of the relay: it takes what the branches have stored, and answers them. A lone gateway has no
 * branches, but may have been restored from a backup that caught their messages on the way.
 */
export class Branches {
  /** Packets that belonged to no device. */
  dropped = 0;
  /** Tells a branch that there is something to read. */
  ring: (branch: string) => void = () => undefined;
  readonly owners: Owners;
  readonly #contacts = new Map<string, BranchContact>();
  readonly #rounds = new SingleFlight(
    () => this.#collect(),
    (error) => this.node.notice(`cannot take in what the other gateways have stored: ${messageOf(error)}`),
  );
  readonly #notes: NoteReader<ToLead>;
  #contactCount = 0;
  #hasLeftovers = false;
  #isClosed = false;

  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly desk: AdmissionControl,
  ) {
    this.#notes = new NoteReader(node.services.clock);
    this.owners = new Owners(node.services.journal, () => this.catchUp());
    const { time } = node.services;
    time.onStep(() => {
      for (const contact of this.#contacts.values()) contact.tell({ kind: 'clock', time: time.now() });
    });
  }

  async restore(): Promise<void> {
    await this.owners.restore();
    // Not a round, which would wait quietly for a store that cannot be read.
    for await (const row of this.node.services.journal.scan(TO_LEAD)) await this.#takeRow(row, false);
    await this.#sweep();
  }

  /** A branch has stored something. */
  collect(): void {
    this.#rounds.ask();
  }

  /** Takes all that the branches have stored so far. @returns false if the gateway has closed instead */
  async catchUp(): Promise<boolean> {
    await this.#rounds.next();
    return !this.#isClosed;
  }

  /** Takes note of which gateways are there. The devices of any that has gone are offline until they call another. */
  muster(colleagues: readonly Colleague[]): void {
    if (this.#isClosed) return;
    // Branches go by this gateway's clock as the leases show it, and would follow a step unannounced.
    this.node.services.time.review();
    for (const contact of this.#contacts.values()) {
      if (colleagues.some(({ id }) => id === contact.id)) continue;
      this.#contacts.delete(contact.id);
      this.#hasLeftovers = true;
      contact.end('lost');
    }
    for (const { id, url } of colleagues) {
      const contact = this.#contactWith(id);
      contact.url = url;
      contact.dropSilent(this.node.services.clock.monotonic());
    }
    this.collect();
  }

  close(): void {
    this.#isClosed = true;
    for (const contact of this.#contacts.values()) contact.end('closing');
  }

  #contactWith(id: string): BranchContact {
    const { services, run } = this.node;
    const contact =
      this.#contacts.get(id) ??
      new BranchContact(services.journal, id, `${run}-${this.#contactCount++}`, () => this.ring(id));
    this.#contacts.set(id, contact);
    return contact;
  }

  async #collect(): Promise<boolean> {
    const { journal } = this.node.services;
    const rows = await this.#read(TO_LEAD);
    for (const row of rows ?? []) await this.#takeRow(row, true);
    if (this.#hasLeftovers) await this.#sweep();
    // Until their deletion is on disk, the next round would read them again.
    if (rows?.length) await journal.committed();
    return rows !== undefined || this.#isClosed;
  }

  /** Nothing, if the store cannot be read just now. Each branch keeps its rows to a few MiB. */
  async #read(prefix: string): Promise<Row[] | undefined> {
    const rows: Row[] = [];
    try {
      for await (const row of this.node.services.journal.scan(prefix)) rows.push(row);
      return rows;
    } catch {
      return undefined;
    }
  }

  /** Deletes what was written for contacts that are over. */
  async #sweep(): Promise<void> {
    const { journal } = this.node.services;
    this.#hasLeftovers = false;
    await journal.committed();
    const rows = await this.#read(TO_BRANCH);
    this.#hasLeftovers ||= !rows;
    const current = [...this.#contacts.values()].map(({ prefix }) => prefix);
    for (const [end] of rows ?? [])
      if (!current.some((prefix) => (TO_BRANCH + end).startsWith(prefix))) journal.delete(TO_BRANCH + end);
  }

  /** @param isAnswered false for what was stored before this gateway started, of which only messages still matter */
  async #takeRow(row: Row, isAnswered: boolean): Promise<void> {
    const [key] = row;
    const [branch = ''] = key.split('/');
    await this.#notes.read(row, async (note) => {
      if (note.kind === 'message') await this.#takeMessage(note);
      else if (isAnswered && !this.#isClosed) this.#answer(note, this.#contactWith(branch));
    });
    if (!this.#isClosed) this.node.services.journal.delete(TO_LEAD + key);
  }

  async #takeMessage({ device, receipt, bytes }: ToLead & { kind: 'message' }): Promise<void> {
    const parcel = bytes ? unpack(bytes) : undefined;
    while (parcel && !this.#isClosed && this.node.mustWait(parcel))
      await sleep(this.node.services.clock, RETRY_WHEN_HELD_UP);
    const channel = this.fleet.withKey(device)?.channel;
    if (!this.#isClosed && channel?.intake.advance(receipt)) channel.take(receipt[0], parcel);
  }

  #answer(note: Exclude<ToLead, { kind: 'message' }>, branch: BranchContact): void {
    if (note.kind === 'hello') {
      const { question, key, hello } = note;
      this.desk.admit(key, helloIn(hello), (verdict) => branch.tell({ kind: 'verdict', question, verdict }));
    } else if (note.kind === 'traffic') {
      this.dropped += note.dropped;
      for (const traffic of note.calls) branch.calls.get(traffic.call)?.addTraffic(traffic);
    } else if (note.kind === 'claim') this.#grant(note, branch);
    else if (note.kind === 'present') this.#adopt(note, branch);
    else if (note.kind === 'acknowledged') branch.calls.get(note.call)?.acknowledge(note.lane, note.next);
    else if (note.kind === 'troubles') branch.calls.get(note.call)?.member.health.hearTroubles(note.troubles);
    else branch.calls.get(note.call)?.end('lost');
  }

  #grant(note: CallNote, branch: BranchContact): void {
    if (branch.calls.has(note.call)) return;
    this.desk.seat({ ...note, hello: helloIn(note.hello) }, branch.id, (member) => {
      if (member && !branch.isOver) new RemoteConnection(branch, member, note, this.node.services.clock).grant();
      else branch.tell({ kind: 'end', call: note.call, cause: 'lost' });
    });
  }

  #adopt(note: ToLead & { kind: 'present' }, branch: BranchContact): void {
    if (branch.calls.has(note.call)) return;
    const member = this.fleet.withKey(note.device);
    if (member && this.owners.isSettledOn(note.device, branch.id))
      new RemoteConnection(branch, member, note, this.node.services.clock).adopt(note.silentFor ?? 0);
    else branch.tell({ kind: 'end', call: note.call, cause: 'lost' });
  }
}
