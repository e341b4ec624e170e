import { addressOf, GATEWAY_MANAGER, MANAGER } from '../runtime/acl/address.ts';
import { pack } from '../runtime/acl/cbor-form.ts';
import { toBase64 } from '../runtime/encoding/bytes.ts';
import { encodeCbor } from '../runtime/encoding/cbor.ts';
import type { Value } from '../runtime/encoding/value.ts';
import { isLasting, type StatusReport, statusToRow } from '../runtime/node/manager/status-report.ts';
import type { Node } from '../runtime/node/node.ts';
import { defineTable } from '../runtime/store/table.ts';

const TOLD = defineTable<string>('told');
const AGENTS_A_REPORT = 100;

/** Keeps the gateway's list of a device's agents true. It sends only changes, so a plain reboot costs no bytes. */
export class StatusReporter {
  /** Whether the gateway knows of an agent's change without a report. A feature that moves agents replaces this. */
  isImplied: (name: string) => boolean = () => false;
  /** For each agent, what the gateway was last told. Equal statuses share one string. */
  readonly #told = new Map<string, string>();
  readonly #changed = new Set<string>();
  #lastSummary = '';

  constructor(private readonly node: Node) {
    node.host.onStatus((status) => isLasting(status) && this.#note(status.name));
  }

  async restore(): Promise<void> {
    for await (const [name, summary] of TOLD.scan(this.node.services.journal))
      this.#told.set(name, this.#shared(summary));
  }

  /** Reports every agent afresh, since one end has been restored from a backup or repaired. */
  reportAll(notice: string, isCopied = false): void {
    for (const name of new Set([...this.#told.keys(), ...this.node.host.list().map(({ name }) => name)])) {
      this.#told.set(name, '');
      this.#note(name);
    }
    this.#send(isCopied ? { notice, copied: true } : { notice });
  }

  #note(name: string): void {
    // A microtask, so that the report joins the commit of the change itself.
    if (this.#changed.size === 0) queueMicrotask(() => this.#flush());
    this.#changed.add(name);
  }

  #flush(): void {
    const { journal } = this.node.services;
    const changes: [string, Value][] = [];
    for (const name of this.#changed) {
      const status = this.node.host.status(name);
      if (status && !isLasting(status)) continue;
      const row = status ? statusToRow(status) : null;
      const summary = this.#shared(toBase64(encodeCbor(row)));
      if (row ? this.#told.get(name) === summary : !this.#told.delete(name)) continue;
      if (row) this.#told.set(name, summary);
      if (row) TOLD.put(journal, name, summary);
      else TOLD.delete(journal, name);
      if (!this.isImplied(name) || status?.problem || status?.failing) changes.push([name, row]);
    }
    this.#changed.clear();
    while (changes.length > 0) this.#send({ agents: Object.fromEntries(changes.splice(0, AGENTS_A_REPORT)) });
  }

  #shared(summary: string): string {
    if (summary !== this.#lastSummary) this.#lastSummary = summary;
    return this.#lastSummary;
  }

  #send(content: StatusReport): void {
    const { node, post } = this.node.services;
    const sender = addressOf(MANAGER, node);
    post.send(pack({ performative: 'inform', sender, receivers: [GATEWAY_MANAGER], content }));
  }
}
