import { DAY } from '../../../runtime/base/units.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';
import type { Break } from '../../../runtime/link/channel.ts';
import type { TroubleTexts } from '../../../runtime/link/records.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Member } from './member.ts';
import { alertAbout, alertIfWorse } from './trouble-alerts.ts';

/** A clone that is refused tries again every minute, but a sighting is stored only this often. */
const SAVE_SIGHTING_EVERY = 3_600_000;
const SHOW_RESTORE_FOR = 7 * DAY;
const REMEMBERED_BOOTS = 8;

/** What an operator should know is wrong with one device: what it says itself, and what its gateway has worked out. */
export class DeviceHealth {
  /** The boots that have held a session, latest last. */
  boots: readonly number[] = [];
  /** The boot that is known to run on a copy of the data folder. */
  #clone: number | undefined;
  /** The troubled agents from before a reset. Few devices ever have one. */
  #forgotten: Map<string, AgentStatus> | undefined;

  constructor(
    private readonly node: Node,
    private readonly member: Member,
  ) {}

  get problems(): string[] {
    const { troubles = {}, problem, lastRestore } = this.member.record;
    const lines = Object.values(troubles);
    if (this.#hasClone) lines.push(this.#cloneText);
    if (lastRestore && this.#since(lastRestore.at) < SHOW_RESTORE_FOR) lines.push(lastRestore.text);
    return problem ? [...lines, problem] : lines;
  }

  /** Whether it has a problem that lasts until somebody acts. A past restore is not one. */
  get isInTrouble(): boolean {
    return this.#hasClone || Object.keys(this.member.record.troubles ?? {}).length > 0;
  }

  /** Takes in all that a device says is wrong with it now. */
  hearTroubles(troubles: TroubleTexts): void {
    const { node, member } = this;
    const known = member.record.troubles ?? {};
    if (JSON.stringify(troubles) === JSON.stringify(known)) return;
    member.update({ troubles });
    for (const [kind, text] of Object.entries(troubles))
      if (!Object.hasOwn(known, kind)) alertAbout(node, member.name, `${member.name}: ${text}`);
    for (const [kind, text] of Object.entries(known))
      if (!Object.hasOwn(troubles, kind)) node.notice(`${member.name} no longer reports: ${text}`, 'info');
  }

  /** Call it before the device's agents are forgotten, so that a trouble that is reported again raises no new alert. */
  keepAgentTroubles(): void {
    this.#forgotten ??= new Map();
    for (const [name, status] of this.member.agents)
      if (status.problem || status.failing) this.#forgotten.set(name, status);
  }

  /** Call it before the status is stored. */
  hearOfAgent(name: string, status: AgentStatus | undefined): void {
    const { node, member } = this;
    if (status) alertIfWorse(node, member.name, member.agents.get(name) ?? this.#forgotten?.get(name), status);
    this.#forgotten?.delete(name);
  }

  /** Records the boot that is opening a session. If an earlier boot returns, two machines share the device's key. */
  noteBoot(run: number): void {
    const { boots } = this;
    if (boots.at(-1) === run) return;
    this.boots = [...boots, run].slice(-REMEMBERED_BOOTS);
    if (!boots.includes(run)) return;
    this.#clone = boots.at(-1);
    this.noteClone();
  }

  /** Whether that boot is known to be a clone of the one that has the session. */
  refusesAsClone(run: number): boolean {
    const isClone = this.member.presence !== undefined && run === this.#clone;
    if (isClone) this.noteClone();
    return isClone;
  }

  /** The gateway has found a break in the device's numbering. */
  noteBreak({ cause, text, isForked }: Break): void {
    const { member } = this;
    if (isForked && member.record.hasGoneBack) this.noteClone();
    if (cause === 'restored-there') member.update({ hasGoneBack: true });
    this.noteRestore(text);
    if (cause === 'restored-here' && !this.#hasClone) member.fleet.foundStale.emit(member);
  }

  /** Ignored while the device has a clone, since each of the two mistakes the other's traffic for a restore. */
  noteRestore(text: string, logged = text): void {
    if (this.#hasClone) return;
    this.node.notice(logged);
    this.member.update({ lastRestore: { text, at: this.node.services.time.now() } });
  }

  noteClone(): void {
    const { node, member } = this;
    if (this.#since(member.record.copySeenAt) < SAVE_SIGHTING_EVERY) return;
    if (!this.#hasClone) {
      // The clone's first session looked like a restore.
      member.update({ lastRestore: undefined });
      node.notice(this.#cloneText, 'error');
      alertAbout(node, member.name, this.#cloneText);
    }
    member.update({ copySeenAt: node.services.time.now() });
  }

  get #hasClone(): boolean {
    return this.#since(this.member.record.copySeenAt) < DAY;
  }

  get #cloneText(): string {
    return `two devices are using the key of ${this.member.name}: one data folder is a copy of the other. Enrol one of them afresh.`;
  }

  /** Absolute, since the clock may have been put back. */
  #since(time = Number.NEGATIVE_INFINITY): number {
    return Math.abs(this.node.services.time.now() - time);
  }
}
