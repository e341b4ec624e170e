import { nameOf, nodeOf } from '../../acl/address.ts';
import { MidgeError } from '../../base/errors.ts';
import { unpackBundle } from '../../bundle/transfer.ts';
import { toHex } from '../../encoding/bytes.ts';
import type { Deployment } from '../../host/deployment.ts';
import { type Notice, noticeTo } from '../../host/notices.ts';
import { sendBack } from '../../host/post.ts';
import type { Departures } from './departures.ts';
import type { MigrationRecords, Passage, StepOf } from './records.ts';
import type { AgentSnapshot } from './snapshot.ts';
import { type Cause, type Entry, STEP_LANE } from './steps.ts';

const LONGEST_REASON = 600;

/** Checks the agents that want to come, keeps them frozen, and lets each in only when the gateway says so. */
export class Arrivals {
  constructor(
    private readonly papers: MigrationRecords,
    private readonly departures: Departures,
  ) {}

  /** Takes up what the last run left. */
  resume(): void {
    for (const address of this.papers.passages.keys()) this.#consider(address);
  }

  offer({ agent, epoch, cause, luggage }: StepOf<'offer'>): void {
    this.#advance(agent, { stage: 'offered', epoch, cause, luggage });
  }

  takeCode({ agent, epoch, packed }: StepOf<'code'>): void {
    const passage = this.papers.passages.get(agent);
    if (passage?.stage === 'offered' && passage.epoch === epoch) this.#advance(agent, { ...passage, code: packed });
  }

  /** A failed move ends as a move back to its source, which cannot refuse. */
  turnBack({ agent, epoch }: StepOf<'turn-back'>): void {
    const passage = this.papers.passages.get(agent);
    if (passage?.stage === 'departed') this.#promise(agent, epoch, passage.luggage, passage.deployment);
  }

  enter({ agent, entry }: StepOf<'enter'>): void {
    const passage = this.papers.passages.get(agent);
    if (passage && passage.stage !== 'offered') this.#advance(agent, { ...passage, stage: 'expected', entry });
  }

  /** The agent lives elsewhere, or nowhere. Mail that was written to it here goes on its way. */
  drop({ agent, hasEnded }: StepOf<'drop'>): void {
    const { passages, away, mail, code, services, host } = this.papers;
    passages.delete(agent);
    if (hasEnded) away.delete(agent);
    else if (nodeOf(agent) === services.node && !away.has(agent) && !host.status(nameOf(agent)))
      away.set(agent, { pinned: false });
    const { older, newer } = mail.takeApart(agent);
    // Mail comes from the gateway for an agent that never lands only if it has ended, and this is its home.
    for (const { message } of older)
      sendBack(services.post, message, agent, { code: 'not-found', message: `${agent} has ended.` });
    for (const parcel of newer) services.post.send(parcel);
    code.trim();
    this.departures.resume();
  }

  #advance(address: string, passage: Passage): void {
    this.papers.passages.set(address, passage);
    this.#consider(address);
  }

  #consider(address: string): void {
    this.papers.pass(address, async () => {
      const passage = this.papers.passages.get(address);
      if (passage?.stage === 'offered' && passage.code !== 'asked') await this.#check(address, passage);
      else if (passage?.stage === 'expected' && passage.entry) await this.#land(address, passage, passage.entry);
    });
  }

  async #check(agent: string, passage: Extract<Passage, { stage: 'offered' }>): Promise<void> {
    const { papers } = this;
    const { passages, link, host } = papers;
    const { epoch, cause, luggage } = passage;
    const id = toHex(luggage.bundle);
    // The gateway may call the move off while the code is being loaded.
    const isStillWanted = (): boolean => passages.get(agent) === passage;
    try {
      if (passage.code instanceof Uint8Array) this.#store(id, passage.code);
      else if (host.porter.apps.has(id)) papers.code.keep(id);
      else {
        passages.set(agent, { ...passage, code: 'asked' });
        return link.tell({ step: 'lack', agent, epoch }, STEP_LANE);
      }
      const deployment = await host.porter.admit(
        papers.nameOf(agent),
        luggage,
        grantFor(cause, nodeOf(agent) === papers.services.node),
        papers.away.get(agent) ?? { pinned: false },
      );
      if (isStillWanted()) this.#promise(agent, epoch, luggage, deployment);
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      if (!isStillWanted()) return;
      const message = error.message.slice(0, LONGEST_REASON).toWellFormed();
      passages.set(agent, { ...passage, code: 'asked' });
      link.tell({ step: 'refuse', agent, epoch, code: error.code, message }, STEP_LANE);
    }
  }

  #store(id: string, packed: Uint8Array): void {
    const { host, services, code } = this.papers;
    const bundle = host.porter.checkCode(unpackBundle(packed, undefined, services.profile.bundle));
    if (bundle.id !== id) throw new MidgeError('bad-bundle', 'the code that came is not the code that it runs.');
    code.add(bundle);
  }

  #promise(agent: string, epoch: number, luggage: AgentSnapshot, deployment: Deployment): void {
    const { passages, link } = this.papers;
    passages.set(agent, { stage: 'expected', luggage, deployment });
    link.tell({ step: 'ready', agent, epoch, busy: link.busyLanes() }, STEP_LANE);
  }

  async #land(address: string, passage: Extract<Passage, { stage: 'expected' }>, entry: Entry): Promise<void> {
    const { passages, away, stays, mail, code, host } = this.papers;
    const { cause, passport, failure, lingers } = entry;
    const name = this.papers.nameOf(address);
    await host.porter.land({
      ...passage,
      name,
      isNew: cause === 'spawn' || cause === 'post',
      problem:
        failure && cause === 'expiry'
          ? `its journey is over, and it cannot go home yet: ${failure.message}`
          : undefined,
      onEntering: () => {
        passages.delete(address);
        away.delete(address);
        if (passport) stays.set(address, { passport });
        if (lingers) this.departures.linger(address);
        for (const parcel of [noticeTo(address, noticeOf(entry)), ...mail.take(address)]) host.deliver(name, parcel);
      },
    });
    code.trim();
    this.departures.takeCharge(address);
    this.departures.resume();
  }
}

/** Its last node names the cause, so that alone waives nothing. Only the gateway can post. */
function grantFor(cause: Cause, isHome: boolean): string | undefined {
  if (cause === 'clone' || cause === 'spawn') return 'spawn';
  return cause === 'post' || (isHome && cause !== 'move') ? undefined : 'move';
}

function noticeOf({ from, to, cause, failure }: Entry): Notice {
  return failure
    ? { hook: 'moveFailed', input: { to, ...failure } }
    : { hook: 'arrive', input: { from, reason: cause } };
}
