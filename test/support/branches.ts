import { Branch } from '../../gateway/cluster/branch.ts';
import { LEASE_MILLISECONDS } from '../../gateway/cluster/membership.ts';
import { PARTITION } from '../../gateway/core/identity.ts';
import { OWNERS } from '../../gateway/features/cluster/relay.ts';
import { readerOf } from '../../runtime/store/reader.ts';
import { Box } from './world.ts';

/* Branches for a `World`. Its gateway is their lead, and the gateway's disk is their database. */

const HEARTBEAT_INTERVAL = 500;

export class Cluster {
  /** The share of notifications that are lost, and of writes that seem to fail after they have been made. */
  faults = { deafness: 0, doubt: 0 };
  #epoch;
  #lead;
  #boots = 0;

  constructor(world, size = 2) {
    this.world = world;
    const { disk } = world.gateway;
    const claim = disk.claim.bind(disk);
    disk.claim = async (partition) => {
      this.#epoch = await claim(partition);
      return this.#epoch;
    };
    for (let count = 0; count < size; count++) world.branches.push(this.#newBranch(`http://branch-${count}`));
    this.#beat();
  }

  async #isOwner(branch, device) {
    return (await OWNERS.get(readerOf(this.world.gateway.disk, PARTITION), device)) === branch;
  }

  /** Holds up all that a branch asks of the database, as a pause of its process would. */
  stall(box, milliseconds) {
    box.stalledUntil = this.world.now + milliseconds;
  }

  #newBranch(url) {
    const { world } = this;
    const box = new Box(world, async (machine, life) => {
      const id = `branch-${++this.#boots}`;
      const notice = (text) => box.logs.push({ text });
      const store = this.#storeFor(box, machine.clock);
      const branch = new Branch(machine, { id, own: box.own, store, now: () => world.clock.wall(), notice });
      for (const link of box.links) await link(machine, life).start(branch.acceptor);
      return Object.assign(branch, { id });
    });
    return Object.assign(box, { url, stalledUntil: 0 });
  }

  #storeFor(box, clock) {
    const { world } = this;
    const { disk } = world.gateway;
    const trip = () =>
      new Promise((arrive) => clock.after(Math.max(0, box.stalledUntil - world.now) + world.flushTime() / 2, arrive));
    const remotely =
      (work) =>
      async (...args) => {
        await trip();
        const result = await work(...args);
        await trip();
        if (world.random() < this.faults.doubt) throw new Error('connection reset');
        return result;
      };
    const write = (writes) => disk.commit(PARTITION, this.#epoch, writes);
    return {
      range: remotely((prefix, limit) => disk.range(PARTITION, prefix, '', limit)),
      delete: remotely((keys) => write(keys.map((key) => [key, undefined]))),
      post: remotely(async (row, branch, devices) => {
        const lost = [];
        for (const device of devices) if (!(await this.#isOwner(branch, device))) lost.push(device);
        if (lost.length === 0) await write([row]);
        this.#notify(() => world.gateway.up?.branches.collect());
        return lost;
      }),
    };
  }

  #notify(hear) {
    if (this.world.random() >= this.faults.deafness) this.world.clock.after(1, hear);
  }

  #beat() {
    const { gateway, branches, clock, now } = this.world;
    for (const box of branches) {
      if (!box.up || box.stalledUntil > now) continue;
      box.lease = { id: box.up.id, url: box.url, renewedAt: now };
      box.up.review();
    }
    if (gateway.up) {
      if (this.#lead !== gateway.up)
        gateway.up.branches.written.on((id) =>
          this.#notify(() => branches.find(({ up }) => up?.id === id)?.up.collect()),
        );
      this.#lead = gateway.up;
      gateway.up.branches.updateBranches(
        branches.flatMap(({ lease }) => (now - lease?.renewedAt < LEASE_MILLISECONDS ? lease : [])),
      );
    }
    clock.after(HEARTBEAT_INTERVAL, () => this.#beat());
  }
}
