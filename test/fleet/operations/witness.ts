import { unpack } from '../../../runtime/acl/cbor-form.ts';
import { decodeStored } from '../../../runtime/encoding/cbor.ts';
import { decodeState } from '../../../runtime/encoding/state.ts';
import { wirePump } from './pump.ts';

const INBOX_TIME_BYTES = 8;
const LOOK_EVERY = 1000;
const LOOKS_TO_BE_HEARD = 60;

/** What really happened, as seen on the disks and the wires, whatever a restore or damage takes away afterwards. */
export class Witness {
  faults = new Set();
  /** Each committed run of a command, by its mark. */
  runs = new Map();
  /** Every message that reached the gateway's inbox, and every alert. */
  inbox = [];
  alerts = [];
  /** For each version, the devices that have run it. */
  installs = new Map();
  /** When an output went off that no command had switched off. */
  trips = [];
  /** When a device had been unable to write, and in session, for long enough to say so. */
  unwritable = [];
  /** What has been done to the fleet, each as `{ kind, box, from, to }`. */
  mishaps = [];

  constructor(world, links) {
    Object.assign(this, { world, links });
    world.gateway.commitListeners.push((writes) => this.#readGateway(writes));
    for (const device of world.devices) this.#watch(device);
  }

  /** Whether one of these kinds of mishap befell one of these boxes at some moment between two times. */
  saw(kinds, boxes, from, to = Number.POSITIVE_INFINITY) {
    return this.mishaps.some(
      (mishap) => kinds.includes(mishap.kind) && boxes.includes(mishap.box) && mishap.from <= to && from <= mishap.to,
    );
  }

  #readGateway(writes) {
    const at = this.world.now;
    for (const [key, value] of writes) {
      if (value && key.startsWith('inbox/')) this.inbox.push({ at, ...unpack(value.slice(INBOX_TIME_BYTES)).message });
      if (value && key.startsWith('alert/')) this.alerts.push({ at, ...decodeStored(value) });
    }
  }

  #watch(device) {
    const { world } = this;
    const pump = { isOn: false, commands: [] };
    const fault = (text) => this.faults.add(`the pump of ${device.name} ${text}`);
    device.commitListeners.push((writes) => {
      const rows = new Map(writes);
      // A version that fails its probation may be set aside in the very commit of its last turn.
      const setAside = rows.get('shelf/pump/rollback') && decodeStored(rows.get('shelf/pump/rollback')).state;
      for (const { runs = [], wasSplit } of [setAside, rows.get('state/pump')]
        .filter(Boolean)
        .map((bytes) => decodeState(bytes))) {
        if (wasSplit) fault('found that one object in its state had become two');
        for (const run of runs.filter(({ mark }) => !this.runs.has(mark))) {
          this.runs.set(run.mark, { ...run, device, at: world.now });
          pump.commands.push({ on: run.on, at: world.now });
        }
      }
      const { version } = rows.get('agent/pump') ? decodeStored(rows.get('agent/pump')) : {};
      if (version) this.installs.set(version, new Set(this.installs.get(version)).add(device.name));
    });
    wirePump(device, (isOn) => {
      const recent = pump.commands.filter(({ at }) => world.now - at < LOOK_EVERY);
      const isCommanded = recent.some(({ on }) => on === isOn);
      if (isOn && !pump.isOn && !isCommanded) fault('came on, and no committed turn had just asked for that');
      if (!isOn && pump.isOn && !isCommanded && device.up) this.trips.push({ device, at: world.now });
      pump.isOn = isOn;
    });
    const objection = () => {
      const { host, services } = device.node;
      const last = pump.commands.at(-1);
      if (services.journal.trouble) return 'its disk took no writes';
      if ((host.status('pump')?.phase ?? 'stopped') === 'stopped') return 'its agent was not running';
      return last?.on === false && world.now - last.at > LOOK_EVERY && 'it had been switched off';
    };
    let looksInTrouble = 0;
    const look = () => {
      const isAudible =
        device.up?.link && world.gateway.up?.fleet.find(device.name).presence && !this.links.some(({ isCut }) => isCut);
      looksInTrouble = isAudible && device.node.services.journal.trouble ? looksInTrouble + 1 : 0;
      if (looksInTrouble === LOOKS_TO_BE_HEARD) this.unwritable.push({ box: device, at: world.now });
      if (pump.isOn && device.up && objection()) fault(`stayed on, though ${objection()}`);
      world.clock.after(LOOK_EVERY, look);
    };
    look();
  }
}
