import { addressOf, GATEWAY_OPERATOR, nameOf } from '../acl/address.ts';
import { pack } from '../acl/cbor-form.ts';
import { messageFromJson } from '../acl/json-form.ts';
import type { Message } from '../acl/message.ts';
import { MidgeError } from '../base/errors.ts';
import type { Profile } from '../base/profiles.ts';
import { verifyBundle } from '../bundle/bundle.ts';
import type { TrustList } from '../bundle/trust-list.ts';
import type { ValueObject } from '../encoding/value.ts';
import { Host } from '../host/host.ts';
import { LogBuffer, type LogLine } from '../host/log-buffer.ts';
import { NodeTime } from '../host/time.ts';
import { Router } from '../router/router.ts';
import { describeLosses } from '../store/damage.ts';
import { Journal } from '../store/journal.ts';
import { type Feature, Features, guestsOf } from './feature.ts';
import type { Machine } from './machine.ts';

export const SOLO_NODE = 'local';

/** All that a feature finds here. */
type SoloBase = { readonly host: Host };

export interface SoloOptions {
  readonly bundle: Uint8Array;
  readonly trust: TrustList;
  readonly profile: Profile;
  readonly config?: ValueObject;
  readonly features: readonly Feature<SoloBase>[];
  /** Gets each message that the agent sends, once its turn is committed. */
  onMessage(message: Message): void;
  onLog(line: LogLine): void;
  onTrouble(trouble: MidgeError | undefined): void;
}

/** A node with one agent and no link. Whoever opens it stands in for the rest of the world. */
export class Solo {
  static async open(machine: Machine, options: SoloOptions): Promise<Solo> {
    const { bundle, trust, profile, features, config = {} } = options;
    const { name } = verifyBundle(bundle, trust, profile.bundle).manifest;
    const address = addressOf(name, SOLO_NODE);
    const journal = await Journal.open(machine.store, 'solo', machine.clock);
    journal.troubleChanged.on(options.onTrouble);
    const { losses } = journal;
    if (losses?.length) {
      throw new MidgeError(
        'storage',
        `its data is damaged, and has lost ${describeLosses(losses)}. Choose another --data folder to start afresh.`,
      );
    }
    const time = new NodeTime(machine.clock, true);
    const log = new LogBuffer(time);
    log.added.on(options.onLog);
    const router = new Router(SOLO_NODE);
    const services = { ...machine, node: SOLO_NODE, profile, trust, time, journal, post: router, log };
    const host = await Host.open({ ...services, guests: guestsOf(features) });
    const opened = new Features<SoloBase>();
    await opened.open({ host }, features);
    // Whatever is not for the agent itself is output, whichever node it names, so no endpoint takes it.
    router.agents = { deliver: (receiver, parcel) => receiver === name && host.deliver(name, parcel) };
    router.uplink = { send: () => undefined, backlog: () => 0 };
    router.routed.on(({ message }, progress) => {
      if (progress === 'here' && message.receivers.some((receiver) => receiver !== address))
        journal.afterCommit(() => options.onMessage(message));
    });
    router.undeliverable.on(({ performative, sender }, _, why) =>
      log.add(name, 'warn', `a ${performative} from ${sender} was not delivered: ${why.message}`),
    );
    const other = host.list().find((agent) => agent.name !== name);
    if (other)
      throw new MidgeError('conflict', `this data folder belongs to ${other.name}. Choose another for ${name}.`);
    await host.install(bundle, { config });
    await host.boot();
    // The stored copy of the bundle may be damaged, and a good one is at hand.
    if (host.status(name)?.problem) await host.install(bundle, { config });
    await opened.start();
    return new Solo(host, opened, name, address);
  }

  private constructor(
    readonly host: Host,
    private readonly features: Features<SoloBase>,
    readonly name: string,
    readonly address: string,
  ) {}

  /** Takes a message as parsed JSON. By default it is from an operator, to the agent. */
  receive(json: unknown): void {
    const message = messageFromJson(json, { sender: GATEWAY_OPERATOR, receivers: [this.address] });
    // The node has no real name, so the agent answers to its own name on any node.
    if (!message.receivers.some((receiver) => nameOf(receiver) === this.name)) {
      throw new MidgeError('not-found', `the only agent here is ${this.address}. Leave "receivers" out to reach it.`);
    }
    this.host.deliver(this.name, pack(message));
  }

  async close(): Promise<void> {
    await this.host.close();
    await this.features.close();
    await this.host.services.journal.close();
  }
}
