import { GATEWAY_MANAGER, nodeOf } from '../../../runtime/acl/address.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { Alarm } from '../../../runtime/base/clock.ts';
import { Emitter } from '../../../runtime/base/emitter.ts';
import { messageOf } from '../../../runtime/base/errors.ts';
import { DAY } from '../../../runtime/base/units.ts';
import { isObject, type Value, type ValueObject } from '../../../runtime/encoding/value.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import { ask } from '../../../runtime/node/commands/ask.ts';
import { statusToRow, textIn } from '../../../runtime/node/manager/status-report.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { RECORD } from '../../../runtime/store/codec.ts';
import { MemoryTable } from '../../../runtime/store/memory-table.ts';
import { defineTable } from '../../../runtime/store/table.ts';
import type { Fleet } from '../../core/devices/fleet.ts';
import type { Member } from '../../core/devices/member.ts';
import type { AgentLocator } from './agent-locator.ts';
import { adoptLostChanges } from './lost-changes.ts';
import { orderFor, type PendingCommands } from './pending-commands.ts';
import type { Rollout } from './rollout.ts';
import type { Rollouts } from './rollouts.ts';

/** What the gateway knew of a device, when one of the two was restored from older data. */
export type Knowledge = {
  /** The gateway knows of a `restore`, or has only this device's `claim` of one, or the device has been `reset`. */
  readonly cause: 'restore' | 'claim' | 'reset';
  /** The id of the last rollout that may predate the restore. */
  readonly lastRollout: number;
  readonly tags: readonly (readonly [agent: string, tag: string])[];
  /** The agents whose outcome the gateway was still waiting for. */
  readonly unsettled: readonly string[];
};

/** What a device's report means for the rest of the fleet. */
export interface Findings {
  /** The rollouts that would give other devices what this one no longer has. */
  readonly outdated: readonly Rollout[];
  /** The number of the trust list that the device has. */
  readonly trustList: number;
}

const PENDING = defineTable<Knowledge>('resync', { codec: RECORD, keptTwice: true });
const RETRY_AFTER = 30_000;
/** The first is how release 0.1.0 refuses an order that it does not know. */
const CANNOT_REPORT: readonly unknown[] = ['bad-input', 'too-large'];

/** Asks devices what they run, when their data or the gateway's is an older copy. */
export class Resync {
  /** A device has said what it runs. There are no findings if it was only the device that was reset. */
  readonly finished = new Emitter<[device: Member, findings: Findings | undefined]>();
  /** It is time to call `isUpToDate` again. */
  readonly retryDue = new Emitter<[device: Member]>();
  readonly #pending: MemoryTable<Knowledge>;
  readonly #asked = new Set<string>();
  readonly #failed = new Set<Member>();
  readonly #retry: Alarm;
  readonly #closing = new AbortController();
  /** An answer to an earlier boot's question may be older than the restore. */
  readonly #thread: string;

  constructor(
    private readonly node: Node,
    private readonly fleet: Fleet,
    private readonly rollouts: Rollouts,
    private readonly commands: PendingCommands,
    private readonly locator: AgentLocator,
  ) {
    this.#pending = new MemoryTable(node.services.journal, PENDING);
    this.#thread = `report${node.run}`;
    this.#retry = new Alarm(node.services.clock, () => {
      for (const device of this.#failed) {
        this.#asked.delete(device.name);
        this.retryDue.emit(device);
      }
      this.#failed.clear();
    });
  }

  async restore(): Promise<void> {
    await this.#pending.restore();
  }

  /** Why a device must report. Undefined if it need not. */
  causeFor(device: string): Knowledge['cause'] | undefined {
    return this.#pending.get(device)?.cause;
  }

  /** The gateway's data may be an older copy, so the device is sent nothing until it has reported. */
  begin({ name, agents }: Member, cause: 'restore' | 'claim'): void {
    const ordered = this.commands.openAt(name).flatMap(({ agent, via }) => (agent && !via ? agent : []));
    const onProbation = [...agents.values()].filter((agent) => agent.onProbation).map((agent) => agent.name);
    this.#pending.set(name, {
      cause,
      lastRollout: this.rollouts.lastIdAtStart,
      tags: [...agents.values()].map((agent) => [agent.name, agent.tag]),
      unsettled: [...new Set([...onProbation, ...ordered])],
    });
  }

  /** Asks the device for a report if it is not up to date. Call it only for one that can be reached. */
  isUpToDate(device: string): boolean {
    if (!this.#pending.has(device)) return true;
    if (this.#asked.has(device)) return false;
    this.#asked.add(device);
    // In the installs' lane, so that it follows any that are queued, and a device on mail notices a gap in that lane.
    const order = { ...orderFor(device, 'report', {}), replyWith: this.#thread, priority: 'bulk' } as const;
    this.node.services.post.send(pack({ ...order, sender: GATEWAY_MANAGER }));
    return false;
  }

  /**
   * The device is reporting all its agents by itself, and may have lost the question. It is asked all the same: orders
   * from before may still be on their way, and their answers would be taken for those of new ones.
   */
  noteReset(device: string): void {
    const before = this.#pending.get(device);
    this.#pending.set(device, { ...(before ?? { cause: 'reset', lastRollout: 0, tags: [] }), unsettled: [] });
    this.#asked.delete(device);
  }

  forget(device: string): void {
    this.#pending.delete(device);
    this.#asked.delete(device);
  }

  /** @returns whether it was the answer to this question */
  hear({ sender, inReplyTo, performative, content, params }: Message): boolean {
    if (inReplyTo !== this.#thread) return false;
    const before = this.#pending.get(nodeOf(sender));
    if (!before) return true;
    const device = this.fleet.find(nodeOf(sender));
    const { agents, trust, code } = isObject(content) ? content : ({} as ValueObject);
    if (performative !== 'failure' && isObject(agents)) {
      const gone = before.tags.map(([name]) => [name, null]);
      this.#finish(device, { ...Object.fromEntries(gone), ...agents }, trust);
    } else if (CANNOT_REPORT.includes(code) && params?.delivery === undefined) this.#inspectUnsettled(device, before);
    else this.#askLater(device);
    return true;
  }

  close(): void {
    this.#closing.abort();
    this.#retry.clear();
  }

  /**
   * Release 0.1.0 has reported everything by now, if it was sent anything after the backup. If it was not, only the
   * agents that were unsettled then can have changed.
   */
  #inspectUnsettled(device: Member, { unsettled }: Knowledge): void {
    const rows = unsettled.map(async (name) => [name, await this.#inspect(device.name, name)]);
    Promise.all([this.#ask(device.name, 'trust', { lists: [] }), Promise.all(rows)])
      .then(([trust, found]) => this.#finish(device, Object.fromEntries(found), trust))
      .catch((error) => {
        if (this.#closing.signal.aborted) return;
        this.node.notice(`${device.name} has not said what it runs: ${messageOf(error)}`);
        this.#askLater(device);
      });
  }

  async #inspect(device: string, name: string): Promise<Value> {
    const details = await this.#ask(device, 'inspect', { name });
    return details === undefined ? null : statusToRow(details as AgentStatus);
  }

  /** Asks as an operator, since answers to the gateway have no content. @returns undefined if the device has no such agent */
  async #ask(device: string, action: string, args: ValueObject): Promise<Value | undefined> {
    const { reply } = await ask(this.node, orderFor(device, action, args), { wait: DAY, signal: this.#closing.signal });
    if (reply?.performative === 'inform') return reply.content;
    const { code, message = 'it did not answer.' } = isObject(reply?.content) ? reply.content : ({} as ValueObject);
    if (code === 'not-found') return undefined;
    throw new Error(textIn(message));
  }

  #finish(device: Member, agents: ValueObject, trust: Value | undefined): void {
    const before = this.#pending.get(device.name);
    if (!before) return;
    device.readReport({ agents });
    this.forget(device.name);
    // Its orders were sent ahead of the question, so any answer that has not come is lost.
    this.commands.forget(device.name);
    const isReset = before.cause === 'reset';
    const superseded = isReset ? [] : adoptLostChanges(this.rollouts, this.locator, device, before);
    // A device that merely claims a restore must not be able to pause rollouts for the others.
    const outdated = before.cause === 'restore' ? superseded : [];
    this.finished.emit(device, isReset ? undefined : { outdated, trustList: Number(trust) });
  }

  #askLater(device: Member): void {
    this.#failed.add(device);
    if (!this.#retry.isSet) this.#retry.set(RETRY_AFTER);
  }
}
