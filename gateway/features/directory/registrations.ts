import { addressOf, isAddress, nameOf, nodeOf } from '../../../runtime/acl/address.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { parseDate } from '../../../runtime/fipa/date.ts';
import { type Frame, parseSl, type Term, writeSl } from '../../../runtime/fipa/sl.ts';
import type { Services } from '../../../runtime/host/services.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Catalog, Entry, EntryChange } from '../fipa-platform/catalog.ts';
import { agentIn, isSame, plainText } from '../fipa-platform/descriptions.ts';
import type { Platform } from '../fipa-platform/platform.ts';
import { AgentTable } from './agent-table.ts';
import { argument, Exception, type Functions } from './management.ts';

type Row = { readonly agent: string; readonly sl: string; readonly until?: number };

const TABLES = {
  'ams-agent-description': defineTable<Row & { id: string }>('ams-agent-description', { codec: RECORD }),
  'df-agent-description': defineTable<Row & { id: string }>('df-agent-description', { codec: RECORD }),
};

/** What agents have registered themselves, with the functions that change it. */
export class Registrations {
  readonly entries = new Map<string, Entry>();
  readonly changed = new Emitter<EntryChange>();
  readonly #table: AgentTable<Row>;
  readonly #leases: Alarm;

  readonly functions: Functions = {
    register: ([term], caller) => this.#put(this.#entryIn(term, caller, false)),
    modify: ([term], caller) => this.#put(this.#entryIn(term, caller, true)),
    deregister: ([term], caller) => this.#remove(this.#entryIn(term, caller, true).agent),
  };

  constructor(
    private readonly services: Services,
    private readonly platform: Platform,
    private readonly catalog: Catalog,
    private readonly kind: keyof typeof TABLES,
  ) {
    this.#table = new AgentTable(services.journal, TABLES[kind]);
    this.#leases = new Alarm(services.clock, () => this.#endLeases());
  }

  async restore(isKept: (agent: string) => boolean): Promise<void> {
    await this.#table.restore(isKept);
    for (const [id, { agent, sl }] of this.#table.rows)
      this.entries.set(id, this.#entryOf(agent, parseSl(sl) as Frame));
    this.#endLeases();
  }

  /** Drops the registrations of a device that has been removed or reset. */
  forget(device: string): void {
    for (const { agent } of this.entries.values()) if (nodeOf(agent) === device) this.#remove(agent);
  }

  close(): void {
    this.#leases.clear();
  }

  #entryIn(term: Term | undefined, caller: string, mustExist: boolean): Entry {
    const description = argument(term, this.kind, 'description');
    const name = agentIn(description.name);
    if (!isAddress(name)) throw new Exception('refuse', ['missing-parameter', this.kind, 'name']);
    const agent = this.platform.inward(name);
    // A peer may register any of its agents. An agent of the fleet may register only itself.
    const isOwn = this.platform.isForeign(caller) ? isSame(nodeOf(agent), nodeOf(caller)) : agent === caller;
    if (!isOwn) throw new Exception('refuse', 'unauthorised');
    if (this.entries.has(idOf(agent)) !== mustExist)
      throw new Exception('failure', mustExist ? 'not-registered' : 'already-registered');
    return this.#entryOf(addressOf(nameOf(agent), nodeOf(caller)), description);
  }

  #entryOf(agent: string, description: Frame): Entry {
    const { platform, catalog } = this;
    return {
      agent,
      description,
      // Peers cannot reach each other. A fleet agent's rules are read each time, since its bundle may change.
      get accept() {
        return platform.isForeign(agent) ? [addressOf('*', nodeOf(agent))] : catalog.acceptOf(agent);
      },
    };
  }

  #put(entry: Entry): undefined {
    const { agent, description } = entry;
    const lease = description['lease-time'];
    const until = lease === undefined ? undefined : parseDate(plainText(lease), this.services.time.now());
    if (Number.isNaN(until)) throw new Exception('refuse', ['unrecognised-parameter-value', this.kind, 'lease-time']);
    const before = this.entries.get(idOf(agent));
    this.#table.set(idOf(agent), { agent, sl: writeSl(description), until });
    this.entries.set(idOf(agent), entry);
    this.changed.emit(before, entry);
    this.#endLeases();
  }

  #remove(agent: string): undefined {
    const before = this.entries.get(idOf(agent));
    this.entries.delete(idOf(agent));
    this.#table.delete(idOf(agent));
    this.changed.emit(before, undefined);
  }

  #endLeases(): void {
    const now = this.services.time.now();
    let next = Number.POSITIVE_INFINITY;
    for (const { agent, until = Number.POSITIVE_INFINITY } of this.#table.rows.values()) {
      if (until <= now) this.#remove(agent);
      else next = Math.min(next, until);
    }
    if (Number.isFinite(next)) this.#leases.set(next - now);
  }
}

/** FIPA's names ignore case. */
const idOf = (agent: string): string => agent.toLowerCase();
