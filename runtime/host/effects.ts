import { type Parcel, pack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { MidgeError } from '../base/errors.ts';
import { formatSize } from '../base/units.ts';
import { encodeCbor } from '../encoding/cbor.ts';
import type { Value } from '../encoding/value.ts';
import type { MigrationRequest } from '../features/mobility/requests.ts';
import { SpaceCalls } from '../features/space/calls.ts';
import type { Change } from '../features/space/items.ts';
import type { Task, Wait } from './agent.ts';
import type { Schedule } from './timers.ts';
import type { TurnContext } from './turn-context.ts';

const MAX_EFFECTS = 1024;
const MAX_WAITS = 1024;

/** Something that a turn has asked for, which happens only if the turn commits. */
export type Effect =
  | { readonly kind: 'send'; readonly parcel: Parcel }
  | { readonly kind: 'timer'; readonly name: string; readonly schedule: Schedule | undefined }
  | { readonly kind: 'wait'; readonly wait: Wait }
  | { readonly kind: 'wake'; readonly id: number }
  | { readonly kind: 'write'; readonly name: string; readonly value: Value }
  | { readonly kind: 'call'; readonly wait: Wait; readonly name: string; readonly args: Value | undefined }
  | { readonly kind: 'wish'; readonly wish: MigrationRequest }
  | { readonly kind: 'space'; readonly change: Change }
  | { readonly kind: 'watch'; readonly prefix: string; readonly isWanted: boolean }
  | { readonly kind: 'finish'; readonly task: Task };

/** How many bytes of the agent's data an effect holds, if it is not a message. */
function payloadOf(effect: Effect): number {
  if (effect.kind === 'space') return effect.change.item?.value.length ?? 0;
  if (effect.kind === 'call') return encodeCbor(effect.args).length;
  return effect.kind === 'wish' && 'state' in effect.wish ? encodeCbor(effect.wish.state).length : 0;
}

/** One turn's effects, held to the agent's quotas together with those of the uncommitted turns before it. */
export class Effects {
  readonly all: Effect[] = [];
  /** It has asked to move or to end. */
  isLeaving = false;
  #copies: Set<string> | undefined;
  #sentBytes = 0;
  #payloadBytes = 0;
  #newWaits = 0;
  /** Its timers' names, once they differ from those that are committed. */
  #timers: Set<string> | undefined;
  #earlierTimers: ReadonlySet<string> | undefined;
  #earlierSpaceCalls: SpaceCalls | undefined;
  #spaceCalls: SpaceCalls | undefined;

  constructor(
    private readonly stage: TurnContext,
    earlier: Effects | undefined,
  ) {
    if (!earlier) return;
    this.#sentBytes = earlier.#sentBytes;
    this.#newWaits = earlier.#newWaits;
    this.#earlierTimers = earlier.#timers ?? earlier.#earlierTimers;
    this.#earlierSpaceCalls = earlier.#spaceCalls ?? earlier.#earlierSpaceCalls;
  }

  get space(): SpaceCalls {
    this.#spaceCalls ??= new SpaceCalls(this.stage, (effect) => this.add(effect), this.#earlierSpaceCalls);
    return this.#spaceCalls;
  }

  /** Whether it has asked for a copy with that address. */
  hasMade(address: string): boolean {
    return this.#copies?.has(address) ?? false;
  }

  add(effect: Effect): undefined {
    const { kind } = effect;
    if (this.all.length >= MAX_EFFECTS && kind !== 'finish') {
      throw new MidgeError('quota', `one turn may send messages, set timers and write outputs ${MAX_EFFECTS} times.`);
    }
    const [payload, { outbox }] = [this.#payloadBytes + payloadOf(effect), this.stage.services.profile];
    if (payload > outbox)
      throw new MidgeError(
        'quota',
        `one turn may hand ${formatSize(outbox)} to the space, drivers and spawned agents.`,
      );
    this.#payloadBytes = payload;
    this.all.push(effect);
    if (kind === 'wait' || kind === 'call') this.#newWaits++;
    else if (kind === 'wake') this.#newWaits--;
    else if (kind === 'wish' && 'address' in effect.wish)
      this.#copies = (this.#copies ?? new Set()).add(effect.wish.address);
    else if (kind === 'wish') this.isLeaving = true;
  }

  send(message: Message): undefined {
    const { services, agent } = this.stage;
    const { profile, post } = services;
    const parcel = pack(message);
    const size = parcel.bytes.length;
    if (size > profile.message) {
      throw new MidgeError('too-large', `the message is larger than the limit of ${formatSize(profile.message)}.`);
    }
    if (post.backlog(agent.address) + this.#sentBytes + size > profile.outbox) {
      throw new MidgeError('quota', `${agent.name}'s outbox is full: ${formatSize(profile.outbox)} is waiting to go.`);
    }
    this.add({ kind: 'send', parcel });
    this.#sentBytes += size;
  }

  /** It counts once a `wait` or a `call` with it has been added. */
  newWait(task: Task | undefined, milliseconds: number, peer?: string, isWhole = false): Wait {
    const { agent, ids } = this.stage;
    if ((agent.waits?.size ?? 0) + this.#newWaits >= MAX_WAITS) {
      throw new MidgeError('quota', `an agent may wait for ${MAX_WAITS} requests and timeouts at once.`);
    }
    return { id: ids.next(), task, milliseconds, peer, isWhole };
  }

  setTimer(name: string, schedule: Schedule | undefined): undefined {
    const { agent, services } = this.stage;
    this.#timers ??= new Set(this.#earlierTimers ?? agent.timers?.keys());
    if (schedule && !this.#timers.has(name) && this.#timers.size >= services.profile.timers)
      throw new MidgeError('quota', `an agent may have ${services.profile.timers} timers.`);
    this.add({ kind: 'timer', name, schedule });
    this.#timers[schedule ? 'add' : 'delete'](name);
  }
}
