import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { Device } from '../../device/device.ts';
import { statusOf } from '../../gateway/core/devices/device-status.ts';
import { Gateway } from '../../gateway/core/gateway.ts';
import { FEATURES } from '../../gateway/features/index.ts';
import { sleep } from '../../runtime/base/clock.ts';
import { PI } from '../../runtime/base/profiles.ts';
import { seededRandom } from '../../runtime/base/seeded-random.ts';
import { VirtualClock } from '../../runtime/base/virtual-clock.ts';
import { signBundle } from '../../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { Engine } from '../../runtime/engine/engine.ts';
import { ask } from '../../runtime/node/commands/ask.ts';
import { enginePlatform } from '../../runtime/platform/node/engine-platform.ts';
import { keyPairFrom } from '../../runtime/platform/node/x25519.ts';
import { REGISTER } from '../../runtime/sdk/abi.ts';
import { MemoryStore } from '../../runtime/store/memory-store.ts';

/* A whole fleet in one process: the real gateway, device and engine, on a virtual clock, with seeded faults. */

export const START = Date.UTC(2030, 0);
export const DAY = 86_400_000;
export const ROOT_SECRET = new Uint8Array(32).fill(7);
const ROOT_KEY = publicKeyOf(ROOT_SECRET);

/** For building agents. Each world has its own. */
export const engine = new Engine(enginePlatform());

export const sign = (definition, manifest = {}, key = ROOT_SECRET) =>
  signBundle({ name: 'probe', version: '1.0.0', ...manifest }, `${REGISTER}({${definition}})`, key);

/** A computer that can lose power. Only what its disk has flushed survives. */
export class Box {
  disk = new MemoryStore();
  logs = [];
  commits = 0;
  isDiskFull = false;
  /** What its own clock is out by. */
  clockError = 0;
  /** How many milliseconds of the world's time a millisecond of an agent's work takes. */
  slowness = 0;
  /** Each is called with what has just reached the disk. */
  commitListeners = [];
  /** Each makes a transport, afresh at each boot. */
  links = [];
  mailer;
  /** The running `Gateway` or `Device`, if it is on. */
  up;
  #life = { isOver: true };

  constructor(world, open) {
    this.world = world;
    this.open = open;
  }

  get node() {
    return this.up.node;
  }

  get log() {
    return this.logs.map(({ text }) => text).join('\n');
  }

  async boot() {
    this.crash();
    this.#life = { isOver: false };
    const life = this.#life;
    const up = await this.open(this.#machine(life), life);
    if (!life.isOver) this.up = up;
    return this;
  }

  reboot() {
    return this.world.run(this.boot());
  }

  crash() {
    this.#life.isOver = true;
    this.up = undefined;
  }

  async backup() {
    const copy = new MemoryStore();
    for (const partition of ['device', 'gateway']) {
      await copy.commit(partition, await copy.claim(partition), await this.disk.range(partition, '', '', 1e9));
    }
    return copy;
  }

  /** Sends as this node's operator, letting time pass until the reply or the end of the wait. */
  ask(receiver, action, args = {}, fields = {}, wait = 60_000) {
    const draft = { performative: 'request', receivers: [receiver], content: { action, args }, ...fields };
    return this.world.run(ask(this.node, draft, { wait }));
  }

  async call(receiver, action, args, fields, wait) {
    return (await this.ask(receiver, action, args, fields, wait)).reply?.content;
  }

  async inbox() {
    const all = [];
    for (;;) {
      const page = await this.node.operator.inbox.read(all.at(-1)?.number ?? 0, 1e9);
      if (page.length === 0) return all.map(({ message }) => message);
      for (const received of page) all.push(received);
    }
  }

  #machine(life) {
    const { world, disk } = this;
    const unlessOver = (run) => () => life.isOver || run();
    const clock = {
      wall: () => world.clock.wall() + this.clockError,
      monotonic: () => world.clock.monotonic(),
      after: (milliseconds, run) => world.clock.after(milliseconds, unlessOver(run)),
      soon: (run) => world.clock.soon(unlessOver(run)),
    };
    const store = {
      claim: (partition) => disk.claim(partition),
      get: (...args) => disk.get(...args),
      range: (...args) => disk.range(...args),
      close: () => disk.close(),
      commit: async (...args) => {
        await new Promise((flushed) => clock.after(world.flushTime() / 2, flushed));
        if (this.isDiskFull) throw new Error('no space left on device');
        await disk.commit(...args);
        this.commits++;
        world.record(args[2]);
        for (const listener of this.commitListeners) listener(args[2]);
        // Power may also go after the flush, before anybody has heard of it.
        await new Promise((heard) => clock.after(world.flushTime() / 2, heard));
      },
    };
    return { clock, store, engine: this.#engineOn(clock), keyPairFrom, randomBytes: world.randomBytes };
  }

  /** The world's engine, as slow as this computer is. */
  #engineOn(clock) {
    const { engine } = this.world;
    const run = async (...args) => {
      const results = await engine.run(...args);
      const work = results.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
      if (this.slowness > 0) await sleep(clock, this.slowness * work);
      return results;
    };
    return new Proxy(engine, {
      get: (_, name) => (name === 'run' ? run : (engine[name].bind?.(engine) ?? engine[name])),
    });
  }
}

/** The parts of a gateway's features that tests reach into, as `world.gateway.up.deployer` and so on. */
function partsOf(gateway) {
  const open = Object.fromEntries(FEATURES.map((feature) => [feature.name, gateway.features.find(feature) ?? {}]));
  return {
    alerts: open.alerts.alerts,
    branches: open.cluster,
    deployer: open.deploy.deployer,
    directory: open.directory,
    reports: open.reports.store,
    travel: open.mobility.coordinator,
    units: open.units.units,
    webhook: open.webhook.webhook,
  };
}

export class World {
  devices = [];
  branches = [];
  /** The box that the next link from a device leads to. */
  nextAnswerer = () => this.gateway;
  flushTime = () => 1;
  /** For the gateway's next boot. */
  gatewayOptions = {};
  gatewayFeatures = FEATURES;
  #history = createHash('sha256');

  constructor(seed = 1) {
    this.random = seededRandom(seed);
    this.randomBytes = (length) => Uint8Array.from({ length }, () => this.random() * 256);
    this.engine = new Engine({ ...enginePlatform(), randomBytes: this.randomBytes });
    this.clock = new VirtualClock(START, async () => {
      do await setImmediate();
      while (await this.engine.wasRebuilding());
    });
    this.gateway = new Box(this, async (machine, life) => {
      const options = { rootKey: ROOT_KEY, onLog: (line) => this.gateway.logs.push(line), ...this.gatewayOptions };
      const gateway = await Gateway.open(machine, options, this.gatewayFeatures);
      for (const link of this.gateway.links) await gateway.attach(link(machine, life));
      if (this.gateway.mailer) await gateway.attachMail(this.gateway.mailer(machine, life));
      return Object.assign(gateway, partsOf(gateway));
    });
  }

  get now() {
    return this.clock.monotonic();
  }

  /** A hash of every write to every disk so far, and its time. */
  get fingerprint() {
    return this.#history.copy().digest('hex');
  }

  record(writes) {
    this.#history.update(`${this.now}`);
    for (const [key, value] of writes) this.#history.update(key).update(value ?? '');
  }

  run(work) {
    return this.clock.until(work, 30 * DAY);
  }

  pass(milliseconds) {
    return this.clock.advance(milliseconds);
  }

  /** Lets time pass until something holds, and returns how long that took. */
  async until(holds, limit = 3_600_000) {
    const start = this.now;
    await this.clock.advance(limit, holds);
    if (!holds()) throw new Error(`${holds} did not come to hold within ${limit} ms.`);
    return this.now - start;
  }

  /** A device that is not on yet. Its token is made at its first boot, unless it is given one. */
  addDevice(name, options = {}) {
    const box = new Box(this, async (machine, life) => {
      box.token ??= await this.gateway.up.enroll(name, DAY);
      const device = await Device.open(machine, {
        profile: PI,
        ...options,
        drivers: options.drivers ?? (await box.openDrivers?.(machine.clock)),
        token: box.token,
        openLinks: async () => ({
          transports: box.links.map((link) => link(machine, life)),
          mail: box.mailer && { mailer: box.mailer(machine, life), gateway: 'gateway@example.org' },
        }),
        onLog: (line) => box.logs.push(line),
        onRejected: (reason) => Object.assign(box, { rejection: reason }),
      });
      box.onOpened?.(device);
      await device.start();
      return device;
    });
    this.devices.push(Object.assign(box, { name }));
    return box;
  }

  statusOf(name) {
    return statusOf(this.gateway.up.fleet.find(name));
  }

  /** Boots the gateway and every device, and waits until they are all in session. */
  async start() {
    await this.gateway.reboot();
    for (const branch of this.branches) await Object.assign(branch, { own: this.gateway.up.own }).reboot();
    for (const device of this.devices) await device.reboot();
    const live = this.devices.filter(({ links }) => links.length > 0);
    await this.until(() => live.every(({ name }) => this.statusOf(name).state === 'online'));
    return this;
  }

  async install({ node }, bundle, options) {
    await this.run(node.host.install(bundle, options));
    await this.run(node.services.journal.committed());
  }
}
