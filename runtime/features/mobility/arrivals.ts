import { nameOf, nodeOf } from '../../acl/address.ts';
import { MidgeError } from '../../base/errors.ts';
import { unpackBundle } from '../../bundle/transfer.ts';
import { toHex } from '../../encoding/bytes.ts';
import type { Deployment } from '../../host/deployment.ts';
import { type Notice, noticeTo } from '../../host/notices.ts';
import { sendBack } from '../../host/post.ts';
import type { Departures } from './departures.ts';
import type { FrozenAgent, MigrationRecords } from './records.ts';
import type { AgentSnapshot } from './snapshot.ts';
import { type Cause, type Entry, type GatewayStep, STEP_LANE } from './steps.ts';

const LONGEST_REASON = 600;

type StepOf<Kind> = Extract<GatewayStep, { step: Kind }>;

/** Checks the agents that want to come, keeps them frozen, and lets each in only when the gateway says so. */
export class Arrivals {
  constructor(
    private readonly records: MigrationRecords,
    private readonly departures: Departures,
  ) {}

  /** Resumes the arrivals that the last run left unfinished. */
  resume(): void {
    for (const address of this.records.frozen.keys()) this.#consider(address);
  }

  offer({ agent, epoch, cause, luggage }: StepOf<'offer'>): void {
    this.#advance(agent, { stage: 'offered', epoch, cause, luggage });
  }

  takeCode({ agent, epoch, packed }: StepOf<'code'>): void {
    const record = this.records.frozen.get(agent);
    if (record?.stage === 'offered' && record.epoch === epoch) this.#advance(agent, { ...record, code: packed });
  }

  /** A failed move ends as a move back to its source, which may not refuse it. */
  turnBack({ agent, epoch }: StepOf<'turn-back'>): void {
    const record = this.records.frozen.get(agent);
    if (record?.stage === 'departed') this.#promise(agent, epoch, record.luggage, record.deployment);
  }

  enter({ agent, entry }: StepOf<'enter'>): void {
    const record = this.records.frozen.get(agent);
    if (record && record.stage !== 'offered') this.#advance(agent, { ...record, stage: 'expected', entry });
  }

  /** The agent has landed elsewhere, or ended. Mail that was sent to it from this node is routed again. */
  drop({ agent, hasEnded }: StepOf<'drop'>): void {
    const { frozen, away, mail, code, services, host } = this.records;
    frozen.delete(agent);
    if (hasEnded) away.delete(agent);
    else if (nodeOf(agent) === services.node && !away.has(agent) && !host.status(nameOf(agent)))
      away.set(agent, { pinned: false });
    const { older, newer } = mail.takeApart(agent);
    // There is `older` mail only if the agent has ended and this is its home.
    for (const { message } of older)
      sendBack(services.post, message, agent, { code: 'not-found', message: `${agent} has ended.` });
    for (const parcel of newer) services.post.send(parcel);
    code.trim();
    this.departures.resume();
  }

  #advance(address: string, record: FrozenAgent): void {
    this.records.frozen.set(address, record);
    this.#consider(address);
  }

  #consider(address: string): void {
    this.records.withTransfer(address, async () => {
      const record = this.records.frozen.get(address);
      if (record?.stage === 'offered' && record.code !== 'asked') await this.#check(address, record);
      else if (record?.stage === 'expected' && record.entry) await this.#land(address, record, record.entry);
    });
  }

  async #check(agent: string, record: Extract<FrozenAgent, { stage: 'offered' }>): Promise<void> {
    const { records } = this;
    const { frozen, link, transfer, host } = records;
    const { epoch, cause, luggage: snapshot } = record;
    const id = toHex(snapshot.bundle);
    // The gateway may call the move off while the code is being loaded.
    const isStillWanted = (): boolean => frozen.get(agent) === record;
    try {
      if (record.code instanceof Uint8Array) this.#store(id, record.code);
      else if (host.components.apps.has(id)) records.code.keep(id);
      else {
        frozen.set(agent, { ...record, code: 'asked' });
        return link.tell({ step: 'lack', agent, epoch }, STEP_LANE);
      }
      const grant = grantFor(cause, nodeOf(agent) === records.services.node);
      const deployment = await transfer.admit(records.nameOf(agent), snapshot, grant, records.away.get(agent));
      if (isStillWanted()) this.#promise(agent, epoch, snapshot, deployment);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      if (!isStillWanted()) return;
      const message = error.message.slice(0, LONGEST_REASON).toWellFormed();
      frozen.set(agent, { ...record, code: 'asked' });
      link.tell({ step: 'refuse', agent, epoch, code: error.code, message }, STEP_LANE);
    }
  }

  #store(id: string, packed: Uint8Array): void {
    const { transfer, services, code } = this.records;
    const bundle = transfer.checkCode(unpackBundle(packed, undefined, services.profile.bundle));
    if (bundle.id !== id) throw new MidgeError('bad-bundle', 'the code that came is not the code that it runs.');
    code.add(bundle);
  }

  #promise(agent: string, epoch: number, snapshot: AgentSnapshot, deployment: Deployment): void {
    const { frozen, link } = this.records;
    frozen.set(agent, { stage: 'expected', luggage: snapshot, deployment });
    link.tell({ step: 'ready', agent, epoch, busy: link.busyLanes() }, STEP_LANE);
  }

  async #land(address: string, record: Extract<FrozenAgent, { stage: 'expected' }>, entry: Entry): Promise<void> {
    const { frozen, away, hosted, mail, code, host, transfer } = this.records;
    const { cause, passport, failure, lingers } = entry;
    const name = this.records.nameOf(address);
    const isStranded = failure && cause === 'expiry';
    await transfer.land({
      ...record,
      name,
      isNew: cause === 'spawn' || cause === 'post',
      problem: isStranded ? `its journey is over, and it cannot go home yet: ${failure.message}` : undefined,
      onEntering: () => {
        frozen.delete(address);
        away.delete(address);
        if (passport) hosted.set(address, { passport });
        if (lingers) this.departures.linger(address);
        for (const parcel of [noticeTo(address, noticeOf(entry)), ...mail.take(address)]) host.deliver(name, parcel);
      },
    });
    code.trim();
    this.departures.applyLimits(address);
    this.departures.resume();
  }
}

/** The grant that an arrival needs. The source node names the cause, so only `post`, or a return home, waives it. */
function grantFor(cause: Cause, isHome: boolean): string | undefined {
  if (cause === 'clone' || cause === 'spawn') return 'spawn';
  return cause === 'post' || (isHome && cause !== 'move') ? undefined : 'move';
}

function noticeOf({ from, to, cause, failure }: Entry): Notice {
  return failure
    ? { hook: 'moveFailed', input: { to, ...failure } }
    : { hook: 'arrive', input: { from, reason: cause } };
}
