import { type Parcel, pack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { MidgeError } from '../base/errors.ts';
import { formatSize } from '../base/units.ts';
import { tooLarge } from '../engine/faults.ts';
import type { Task, Wait } from './agent.ts';
import type { Effect } from './extension.ts';
import type { Schedule } from './timers.ts';
import type { TurnContext } from './turn-context.ts';

const MAX_EFFECTS = 1024;
const MAX_WAITS = 1024;

/** The host's own effects are plain data, which `TurnCommitter` applies. A feature's effect commits itself. */
export type TurnEffect =
  | (Effect & { readonly kind?: undefined })
  | { readonly kind: 'send'; readonly parcel: Parcel }
  | { readonly kind: 'timer'; readonly name: string; readonly schedule: Schedule | undefined }
  | { readonly kind: 'wait'; readonly wait: Wait }
  | { readonly kind: 'wake'; readonly id: number }
  | { readonly kind: 'finish'; readonly task: Task };

/** One turn's effects, held to the agent's quotas together with those of the uncommitted turns before it. */
export class Effects {
  readonly all: TurnEffect[] = [];
  #sentBytes = 0;
  #payloadBytes = 0;
  #newWaits = 0;
  /** Its timers' names, once they differ from those that are committed. */
  #timers: Set<string> | undefined;
  #earlierTimers: ReadonlySet<string> | undefined;

  constructor(
    private readonly context: TurnContext,
    earlier: Effects | undefined,
  ) {
    if (!earlier) return;
    this.#sentBytes = earlier.#sentBytes;
    this.#newWaits = earlier.#newWaits;
    this.#earlierTimers = earlier.#timers ?? earlier.#earlierTimers;
  }

  add(effect: TurnEffect): undefined {
    if (this.all.length >= MAX_EFFECTS && effect.kind !== 'finish') {
      throw new MidgeError('quota', `one turn may send messages, set timers and write outputs ${MAX_EFFECTS} times.`);
    }
    if (effect.kind === undefined) {
      this.#countPayload(effect.bytes ?? 0);
      if (effect.wait) this.#newWaits++;
    } else if (effect.kind === 'wait') this.#newWaits++;
    else if (effect.kind === 'wake') this.#newWaits--;
    this.all.push(effect);
  }

  send(message: Message): undefined {
    const { services, agent } = this.context;
    const { profile, post } = services;
    const parcel = pack(message);
    const size = parcel.bytes.length;
    if (size > profile.message) throw tooLarge('the message', profile.message);
    if (post.backlog(agent.address) + this.#sentBytes + size > profile.outbox) {
      throw new MidgeError('quota', `${agent.name}'s outbox is full: ${formatSize(profile.outbox)} is waiting to go.`);
    }
    this.add({ kind: 'send', parcel });
    this.#sentBytes += size;
  }

  /** It counts towards the quota once an effect that holds it is added. */
  newWait(task: Task | undefined, milliseconds: number, peer?: string, isWhole = false): Wait {
    const { agent, ids } = this.context;
    if ((agent.waits?.size ?? 0) + this.#newWaits >= MAX_WAITS) {
      throw new MidgeError('quota', `an agent may wait for ${MAX_WAITS} requests and timeouts at once.`);
    }
    return { id: ids.next(), task, milliseconds, peer, isWhole };
  }

  setTimer(name: string, schedule: Schedule | undefined): undefined {
    const { agent, services } = this.context;
    this.#timers ??= new Set(this.#earlierTimers ?? agent.timers?.keys());
    if (schedule && !this.#timers.has(name) && this.#timers.size >= services.profile.timers)
      throw new MidgeError('quota', `an agent may have ${services.profile.timers} timers.`);
    this.add({ kind: 'timer', name, schedule });
    this.#timers[schedule ? 'add' : 'delete'](name);
  }

  #countPayload(bytes: number): void {
    const { outbox } = this.context.services.profile;
    if (this.#payloadBytes + bytes > outbox)
      throw new MidgeError(
        'quota',
        `one turn may hand ${formatSize(outbox)} to the space, drivers and spawned agents.`,
      );
    this.#payloadBytes += bytes;
  }
}
