import { setImmediate as nextLoop } from 'node:timers/promises';
import { nameOf, nodeOf } from '../../runtime/acl/address.ts';
import { pack } from '../../runtime/acl/cbor-form.ts';
import { PI } from '../../runtime/base/profiles.ts';
import { VirtualClock } from '../../runtime/base/virtual-clock.ts';
import { signBundle } from '../../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { trusting } from '../../runtime/bundle/trust-list.ts';
import { soloFeatures } from '../../runtime/features/host-features.ts';
import { FakeDrivers } from '../../runtime/features/io/fake-drivers.ts';
import { io } from '../../runtime/features/io/feature.ts';
import { Host } from '../../runtime/host/host.ts';
import { LogBuffer } from '../../runtime/host/log-buffer.ts';
import { NodeTime } from '../../runtime/host/time.ts';
import { Features, guestsOf } from '../../runtime/node/feature.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import { randomBytes } from '../../runtime/platform/node/system.ts';
import { REGISTER } from '../../runtime/sdk/abi.ts';
import { Journal } from '../../runtime/store/journal.ts';
import { MemoryStore } from '../../runtime/store/memory-store.ts';

export const KEY = new Uint8Array(32).fill(7);
export const START = Date.UTC(2030, 0);
export const HOUR = 3_600_000;
export const OPS = 'ops@gateway';

const engine = createEngine();

async function settle() {
  do await nextLoop();
  while (await engine.wasRebuilding());
}

/** Signs an agent written as plain JavaScript. `definition` is what goes inside `defineAgent({ ... })`. */
export const bundleOf = (definition, manifest = {}, preamble = '', key = KEY, draft = undefined) =>
  signBundle({ name: 'probe', version: '1.0.0', ...manifest }, `${preamble};${REGISTER}({${definition}})`, key, draft);

/** A store that counts its commits, and fails them while `isFull`. */
export class FlakyStore extends MemoryStore {
  commits = 0;
  isFull = false;

  async commit(partition, epoch, writes) {
    if (this.isFull) throw new Error('no space left on device');
    this.commits++;
    await super.commit(partition, epoch, writes);
  }
}

/** A real host and engine on the node `pi`, with a virtual clock and the rest of the world faked. */
export class HostRig {
  store = new FlakyStore();
  /** Committed messages for other nodes. */
  sent = [];
  logs = [];
  troubles = [];
  inputs = {};
  writes = [];
  /** What the link has not taken yet, in bytes. */
  backlog = 0;
  #calls = 0;

  /** Starts a node, and installs each bundle on it. */
  static async with(bundles, options = {}) {
    const rig = new HostRig();
    rig.options = options;
    await rig.powerOn(options.now ?? START);
    for (const bundle of [bundles].flat()) await rig.install(bundle);
    return rig;
  }

  /** The last run, if any, just ends: its clock is never moved again, so what it had not committed is lost. */
  async powerOn(now = this.clock.wall(), beforeBoot = undefined) {
    const clock = new VirtualClock(now, settle);
    const journal = await Journal.open(this.store, 'node', clock);
    journal.troubleChanged.on((trouble) => this.troubles.push(trouble?.code));
    const time = new NodeTime(clock, this.options.trustsOwnClock ?? true);
    const log = new LogBuffer(time);
    log.added.on(({ text }) => this.logs.push(text));
    const send = (parcel) => {
      for (const receiver of parcel.message.receivers) {
        if (nodeOf(receiver) === 'pi') host.deliver(nameOf(receiver), parcel);
        else journal.afterCommit(() => this.sent.push(parcel.message));
      }
    };
    const drivers =
      this.options.drivers ??
      (await this.options.openDrivers?.(clock)) ??
      new FakeDrivers(this.inputs, (...write) => this.writes.push(write));
    const list = [...soloFeatures({ drivers }), ...(this.options.features ?? [])];
    const host = await Host.open({
      ...{ node: 'pi', trust: trusting(publicKeyOf(KEY)), clock, time, randomBytes, journal, engine, log },
      profile: { ...PI, ...this.options.profile },
      post: { send, backlog: (sender) => (sender ? this.backlog : 0) },
      guests: guestsOf(list),
      spill: this.options.spill,
    });
    const features = new Features();
    await features.open({ host }, list);
    Object.assign(this, { clock, journal, time, host, io: features.use(io()) });
    await beforeBoot?.();
    await this.do(host.boot());
  }

  async restart(downtime = 0) {
    await this.do(this.host.close());
    await this.clock.until(this.journal.close());
    await this.powerOn(this.clock.wall() + downtime);
  }

  /** Awaits work of the host's, and then its commit. */
  async do(work) {
    const result = await this.clock.until(work);
    await this.advance(0);
    return result;
  }

  install(bundle, options) {
    return this.do(this.host.install(bundle, options));
  }

  inspect(name = 'probe') {
    return this.clock.until(this.host.inspect(name));
  }

  async state(name) {
    return (await this.inspect(name)).state;
  }

  async keys() {
    return (await this.store.range('node', '', '', 10_000)).map(([key]) => key);
  }

  advance(milliseconds) {
    return this.clock.advance(milliseconds);
  }

  /** Hands a message to the host, and lets nothing run yet. */
  deliver(fields, to = 'probe') {
    this.host.deliver(to, pack({ performative: 'request', sender: OPS, receivers: [`${to}@pi`], ...fields }));
  }

  /** Delivers a request for an action, and gives the thread that its answer will be in. */
  ask(action, args = {}, { to, ...fields } = {}) {
    const replyWith = `call-${++this.#calls}`;
    this.deliver({ content: { action, args }, replyWith, ...fields }, to);
    return replyWith;
  }

  answers(thread) {
    return this.sent.filter(({ inReplyTo }) => inReplyTo === thread);
  }

  /** The content of the answer, once it has come. */
  async answer(thread) {
    await this.clock.advance(HOUR, () => this.answers(thread).length > 0);
    const [answer] = this.answers(thread);
    if (!answer) throw new Error(`${thread} was never answered. Logs:\n${this.logs.join('\n')}`);
    return answer.content;
  }

  call(action, args, fields) {
    return this.answer(this.ask(action, args, fields));
  }

  /** Answers the last request that an agent sent to another node. */
  respond(performative, content, fields = {}) {
    const { sender, receivers, replyWith } = this.sent.findLast((message) => message.performative === 'request');
    this.deliver({ performative, sender: receivers[0], inReplyTo: replyWith, content, ...fields }, nameOf(sender));
  }
}

/** An agent that counts, with room for more actions and parts. */
export const counter = (actions = '', parts = '', manifest = {}, preamble = '') =>
  bundleOf(
    `state: { count: 0 }, actions: { add: (ctx) => ++ctx.state.count, ${actions} }, ${parts}`,
    manifest,
    preamble,
  );
