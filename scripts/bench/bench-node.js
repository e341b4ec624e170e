import { setTimeout as delay } from 'node:timers/promises';
import { tuneV8For } from '../../cli/process-settings.ts';
import { nameOf } from '../../runtime/acl/address.ts';
import { pack } from '../../runtime/acl/cbor-form.ts';
import { PI } from '../../runtime/base/profiles.ts';
import { signBundle } from '../../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { trusting } from '../../runtime/bundle/trust-list.ts';
import { soloFeatures } from '../../runtime/features/host-features.ts';
import { Host } from '../../runtime/host/host.ts';
import { LogBuffer } from '../../runtime/host/log-buffer.ts';
import { NodeTime } from '../../runtime/host/time.ts';
import { Features, guestsOf } from '../../runtime/node/feature.ts';
import { openMachine } from '../../runtime/platform/node/machine.ts';
import { SpillFile } from '../../runtime/platform/node/spill-file.ts';
import { Journal } from '../../runtime/store/journal.ts';
import { scratchFolder } from './measuring.js';
import { checkReply, requestTo } from './workload.js';

const NODE = 'bench';
const INSTALLS_A_COMMIT = 500;

/** The real host, with its limits, rollback and journal, and the benchmark in place of a link. */
export class BenchNode {
  #installed = 0;
  #sent = 0;
  #onReply;

  /** @param flush milliseconds added to each commit, as on an SD card */
  static async open({ code, memory = '128KiB', turn = '100ms', isDurable = false, flush = 0, profile = PI, drivers }) {
    if (isDurable) tuneV8For('device');
    const machine = await openMachine(isDurable ? scratchFolder() : undefined);
    const { store, clock, randomBytes, spill = new SpillFile(scratchFolder()) } = machine;
    const commit = store.commit.bind(store);
    if (flush > 0) store.commit = (...args) => commit(...args).then(() => delay(flush));

    const node = new BenchNode();
    const key = randomBytes(32);
    const time = new NodeTime(clock, true);
    const journal = await Journal.open(store, NODE, clock);
    journal.troubleChanged.on(console.error);
    const send = (parcel) => {
      const { sender, receivers } = parcel.message;
      if (receivers[0] === sender) node.host.deliver(nameOf(sender), parcel);
      else journal.afterCommit(() => node.#onReply(parcel.message));
    };
    const post = { backlog: () => 0, send };
    const list = soloFeatures({ drivers });
    const guests = guestsOf(list);
    const services = { node: NODE, profile, trust: trusting(publicKeyOf(key)), time, journal, post, spill, guests };
    node.host = await Host.open({ ...machine, ...services, log: new LogBuffer(time) });
    await new Features().open({ host: node.host }, list);
    node.journal = journal;
    node.sign = (manifest, source) => signBundle({ version: '1.0.0', ...manifest }, source, key);
    node.bundle = node.sign({ name: 'counter', memory, turn }, code);
    return node;
  }

  /** @returns the new agents' names */
  async install(count) {
    const names = Array.from({ length: count }, () => `counter-${this.#installed++}`);
    for (const [index, name] of names.entries()) {
      await this.host.install(this.bundle, { name });
      if (index % INSTALLS_A_COMMIT === 0) await this.journal.committed();
    }
    await this.journal.committed();
    return names;
  }

  /** Sends `count` requests round the agents, `inFlight` at a time, and resolves once all the replies are committed. */
  ask(names, count, { inFlight = 1000, padding, content, check = checkReply } = {}) {
    let sent = 0;
    let answered = 0;
    const send = () => {
      const name = names[sent++ % names.length];
      const request = requestTo(`${name}@${NODE}`, this.#sent++, padding);
      if (content) request.content = content;
      this.host.deliver(name, pack(request));
    };
    return new Promise((resolve) => {
      this.#onReply = (reply) => {
        check(reply);
        if (sent < count) send();
        if (++answered === count) resolve(count);
      };
      while (sent < Math.min(count, inFlight)) send();
    });
  }
}
