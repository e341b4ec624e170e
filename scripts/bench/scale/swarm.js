import { Device } from '../../../device/device.ts';
import { pack } from '../../../runtime/acl/cbor-form.ts';
import { PI } from '../../../runtime/base/profiles.ts';
import { newReportId } from '../../../runtime/features/reports/checks.ts';
import { messageOfFiling } from '../../../runtime/features/reports/wire-form.ts';
import { brokerPasswordOf, inviteIdOf } from '../../../runtime/link/join-token.ts';
import { createEngine } from '../../../runtime/platform/node/engine-platform.ts';
import { MqttTransport } from '../../../runtime/platform/node/mqtt/transport.ts';
import { randomBytes, systemClock } from '../../../runtime/platform/node/system.ts';
import { keyPairFrom } from '../../../runtime/platform/node/x25519.ts';
import { MemoryStore } from '../../../runtime/store/memory-store.ts';
import { sampleReport } from '../report-figures.js';

/** Real devices, each with its own key, session and MQTT connection, but with their stores in RAM and no agents. */
export class Swarm {
  devices = [];
  filed = 0;
  /** Milliseconds from filing each report until the gateway had confirmed that it was on disk. */
  delays = [];
  #filedAt = new Map();
  #engine = createEngine();

  constructor(token, mqtt) {
    Object.assign(this, { token, mqtt });
  }

  get online() {
    return this.devices.filter(({ link }) => link !== undefined).length;
  }

  get unconfirmed() {
    return this.#filedAt.size;
  }

  async add() {
    const machine = { store: new MemoryStore(), clock: systemClock, randomBytes, keyPairFrom, engine: this.#engine };
    const openLinks = async ({ gatewayKey, secret }, own) => {
      const password = `${brokerPasswordOf(own, gatewayKey)}.${inviteIdOf(secret)}`;
      return {
        transports: [new MqttTransport(this.mqtt, { gatewayKey, device: { publicKey: own.publicKey, password } })],
      };
    };
    const onRejected = (reason) => Promise.reject(reason);
    const device = await Device.open(machine, { profile: PI, token: this.token, openLinks, onLog() {}, onRejected });
    device.channel.outbox.acknowledged.on(({ replyWith }) => {
      const key = device.name + replyWith;
      if (this.#filedAt.has(key)) this.delays.push(performance.now() - this.#filedAt.get(key));
      this.#filedAt.delete(key);
    });
    await device.start();
    this.devices.push(device);
  }

  /** Has each device report once a period, evenly spread. A report counts as filed from when it was due. */
  report(period) {
    const [start, gap] = [performance.now(), period / this.devices.length];
    let count = 0;
    const timer = setInterval(() => {
      for (; start + count * gap <= performance.now(); count++)
        this.#file(this.devices[count % this.devices.length], start + count * gap);
    }, 1);
    return () => clearInterval(timer);
  }

  /** Has these devices report at once. @returns a way to ask whether all of that has been confirmed */
  reportNow(names) {
    const keys = this.devices
      .filter(({ name }) => names.has(name))
      .map((device) => this.#file(device, performance.now()));
    return () => !keys.some((key) => this.#filedAt.has(key));
  }

  #file({ name, node }, dueAt) {
    const filing = { ...sampleReport(this.filed++), id: newReportId(randomBytes), observedAt: Date.now() };
    this.#filedAt.set(name + filing.id, dueAt);
    node.services.post.send(pack(messageOfFiling(filing, `sitrep@${name}`)));
    return name + filing.id;
  }
}
