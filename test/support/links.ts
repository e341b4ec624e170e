import { BusMaster, BusStation } from '../../runtime/link/serial/bus.ts';
import { Line } from '../../runtime/link/serial/line.ts';
import { SimulatedCable, withNoise } from '../../runtime/link/serial/simulated-cable.ts';

/* Links for a `World`. Each has two ends, which are plugged in again whenever their box boots. */

let linkCount = 0;

/** Makes a link's end for a box. `plugIn` gets the end's events, and returns what takes the bytes that arrive. */
function end(plugIn) {
  const socket = { receive: undefined };
  socket.transport = (machine, life) => ({
    async start(events) {
      if (life.isOver) return;
      const isLive = () => !life.isOver;
      const receive = plugIn(events, machine, isLive);
      socket.receive = (...args) => isLive() && receive(...args);
    },
    async close() {
      socket.receive = undefined;
    },
  });
  return socket;
}

/** Like a broker that is having a bad day: it drops, repeats, reorders and corrupts packets. */
export class PacketLink {
  isCut = false;
  /** Every packet that was sent, with the side that it was sent to. */
  packets = [];

  constructor(world, device, faults = {}, label = 'packets') {
    this.world = world;
    this.faults = { delay: 5, jitter: 0, drop: 0, repeat: 0, corrupt: 0, packetSize: 1200, ...faults };
    const id = `link-${++linkCount}`;
    const endFor = (other) =>
      end((events, _, isLive) => {
        const send = (packet) => isLive() && this.#carry(other, packet);
        const path = { id, label, packetSize: this.faults.packetSize, isReady: true, isIdle: true, slack: 0, send };
        events.up(path);
        return (packet) => events.packet(path, packet);
      });
    this.ends = { device: endFor('gateway'), gateway: endFor('device') };
    device.links.push(this.ends.device.transport);
    world.nextAnswerer().links.push(this.ends.gateway.transport);
  }

  inject(to, packet) {
    this.ends[to].receive?.(packet);
  }

  #carry(to, packet) {
    const { random, clock } = this.world;
    const { delay, jitter, drop, repeat, corrupt } = this.faults;
    this.packets.push({ to, packet: Uint8Array.from(packet) });
    for (let copies = random() < repeat ? 2 : 1; copies > 0; copies--) {
      if (this.isCut || random() < drop) continue;
      const copy = Uint8Array.from(packet);
      if (random() < corrupt) copy[Math.floor(random() * copy.length)] ^= 1 << (random() * 8);
      clock.after(delay + random() * jitter, () => this.inject(to, copy));
    }
  }
}

const wireFor = (id, settings, events, machine, isLive, write) => ({
  ...settings,
  id,
  label: 'serial',
  clock: machine.clock,
  randomBytes: machine.randomBytes,
  events,
  write: (bytes) => isLive() && write(bytes),
});

/** A serial cable. `settings` is what the two ends are told, which need not be the truth. */
export class SerialLink {
  longestWrite = 0;

  constructor(world, device, faults = {}, settings = { baud: faults.baud ?? 19_200 }) {
    this.faults = { baud: 19_200, delay: 0, bitErrorRate: 0, random: world.random, ...faults };
    const id = `link-${++linkCount}`;
    const cableTo = (side) => new SimulatedCable(world.clock, this.faults, (chunk) => this.ends[side].receive?.(chunk));
    this.to = { device: cableTo('device'), gateway: cableTo('gateway') };
    const endFor = (other) =>
      end((...context) => {
        const write = (bytes) => {
          this.longestWrite = Math.max(this.longestWrite, bytes.length);
          this.to[other].write(bytes);
        };
        const line = new Line(wireFor(id, settings, ...context, write));
        return (chunk) => line.receive(chunk);
      });
    this.ends = { device: endFor('gateway'), gateway: endFor('device') };
    device.links.push(this.ends.device.transport);
    world.nextAnswerer().links.push(this.ends.gateway.transport);
  }

  get bytes() {
    return this.to.device.bytes + this.to.gateway.bytes;
  }

  set isCut(isCut) {
    this.to.device.isCut = this.to.gateway.isCut = isCut;
  }
}

/** One channel for all. Everybody hears everything, and transmissions that overlap destroy each other. */
export class SharedChannel {
  collisions = 0;
  #onAir = [];
  #ends = [];

  constructor(
    world,
    devices,
    { baud = 19_200, delay = 5, bitErrorRate = 0, maxPacket, stations = devices.length } = {},
  ) {
    Object.assign(this, { world, baud, delay, bitErrorRate });
    const join = (box, protocolOn) => {
      const socket = end((...context) => {
        const protocol = protocolOn(
          wireFor('bus', { baud, maxPacket }, ...context, (bytes) => this.transmit(socket, bytes)),
        );
        return (chunk) => protocol.receive(chunk);
      });
      this.#ends.push(socket);
      box.links.push(socket.transport);
    };
    join(world.gateway, (wire) => new BusMaster(wire, { stations, delay }));
    for (const [index, device] of devices.entries()) join(device, (wire) => new BusStation(wire, index + 1));
  }

  transmit(sender, bytes) {
    const { clock, random } = this.world;
    const start = Math.max(clock.monotonic(), sender.busyUntil ?? 0);
    const burst = { sender, start, end: start + (bytes.length * 10_000) / this.baud, isDestroyed: false };
    sender.busyUntil = burst.end;
    this.#onAir = this.#onAir.filter(({ end }) => end > clock.monotonic());
    for (const other of this.#onAir) {
      if (other.sender === sender || other.end <= burst.start || burst.end <= other.start) continue;
      other.isDestroyed = burst.isDestroyed = true;
      this.collisions++;
    }
    this.#onAir.push(burst);
    clock.after(burst.end + this.delay - clock.monotonic(), () => {
      const heard = withNoise(bytes, { bitErrorRate: burst.isDestroyed ? 0.3 : this.bitErrorRate, random });
      for (const socket of this.#ends) socket.receive?.(heard);
    });
  }
}

/** Mailboxes that keep mail for nodes that are off, and may lose, repeat and delay it. */
export class MailSystem {
  /** Every mail that was sent. */
  sent = [];
  isCut = false;
  #boxes = new Map();

  constructor(world, faults = {}) {
    this.world = world;
    this.faults = { delay: 1000, jitter: 0, drop: 0, repeat: 0, ...faults };
    this.serve(world.gateway, 'gateway@example.org');
  }

  serve(box, address = `${box.name}@example.org`) {
    const mailbox = { waiting: [], collect: undefined };
    this.#boxes.set(address, mailbox);
    box.mailer = (_, life) => ({
      address,
      gather: 1000,
      resend: 60_000,
      start: async (events) => {
        let reading = Promise.resolve();
        const readAll = async () => {
          for (let count = -1; count !== mailbox.waiting.length && !life.isOver; ) {
            count = mailbox.waiting.length;
            for (const mail of [...mailbox.waiting]) {
              if (!life.isOver && (await events.bag(mail.sealed)) !== 'early')
                mailbox.waiting = mailbox.waiting.filter((other) => other !== mail);
            }
          }
          events.caughtUp();
        };
        mailbox.collect = () => {
          reading = reading.then(readAll);
        };
        mailbox.collect();
      },
      send: async (to, _key, sealed) => life.isOver || this.#post(to, sealed),
      close: async () => undefined,
    });
  }

  deliver(to, sealed) {
    const mailbox = this.#boxes.get(to);
    mailbox.waiting.push({ sealed });
    mailbox.collect?.();
  }

  #post(to, sealed) {
    const { random, clock } = this.world;
    const { delay, jitter, drop, repeat } = this.faults;
    this.sent.push({ to, sealed });
    for (let copies = random() < repeat ? 2 : 1; copies > 0; copies--) {
      if (!this.isCut && random() >= drop) clock.after(delay + random() * jitter, () => this.deliver(to, sealed));
    }
  }
}
