import { digestOf } from '../../gateway/core/access/tokens.ts';
import { gatewayRoutes } from '../../gateway/core/routes/index.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { signTrustList } from '../../runtime/bundle/trust-list.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { OWNER } from '../../runtime/node/api/caller.ts';
import { PacketLink } from './links.ts';
import { ROOT_SECRET, sign, World } from './world.ts';

export const MINUTE = 60_000;

export const keyPair = (seed) => {
  const secret = new Uint8Array(32).fill(seed);
  return { secret, key: publicKeyOf(secret) };
};

/** A counting agent. `parts` may replace any of its own. */
export const release = (version, parts = '', manifest = {}, key = undefined) =>
  sign(
    `state: { count: 0 }, actions: { add: (ctx) => ++ctx.state.count, config: (ctx) => ctx.config }, ${parts}`,
    { version, ...manifest },
    key,
  );

export const FAILS_ITS_TICKS = `start(ctx) { ctx.every('tick', 1000); }, timers: { tick() { throw new Error('bug'); } }`;

/** A `World` that is run as its operators run it: through the gateway's API. */
export class OperatedFleet extends World {
  links = {};

  /** @param devices the labels of each, by name */
  static async of(devices, { seed, Link = PacketLink, faults, ...options } = {}) {
    const fleet = new OperatedFleet(seed);
    for (const name of Object.keys(devices)) fleet.plugIn(name, options, Link, faults);
    await fleet.start();
    for (const [to, label] of Object.entries(devices)) if (label) await fleet.post('labels', { to, set: [label] });
    return fleet;
  }

  plugIn(name, options = {}, Link = PacketLink, faults = undefined) {
    const device = this.addDevice(name, options);
    this.links[name] = new Link(this, device, faults);
    return device;
  }

  /** A device that joins while the gateway is running. */
  async join(name, token, options = {}) {
    const device = Object.assign(this.plugIn(name, options), { token });
    await this.gateway.reboot();
    await device.reboot();
    await this.pass(5000);
    // As the daemon does.
    if (device.rejection) device.crash();
    return device;
  }

  device(name) {
    return this.devices.find((device) => device.name === name);
  }

  api(method, path, input = {}, token = undefined) {
    const { up } = this.gateway;
    const route = gatewayRoutes(up).find((each) => each.method === method && each.path === `/v1/${path}`);
    return this.run(
      up.audit.perform(route, input, token ? up.callerWith(digestOf(token)) : OWNER, new AbortController().signal),
    );
  }

  get(path, input, token) {
    return this.api('GET', path, input, token);
  }

  post(path, input, token) {
    return this.api('POST', path, input, token);
  }

  /** Begins a rollout, lets a few seconds pass, and gives its id. */
  async deploy(bundle, to, fields = {}, token = undefined) {
    const { id } = await this.post('rollouts', { bundle: toBase64(bundle), to, ...fields }, token);
    await this.pass(2000);
    return id;
  }

  /** Each device's status in a rollout, with the reason if it failed. */
  async progress(id) {
    const { state, devices } = await this.get('rollouts/:id', { id });
    return { state, ...Object.fromEntries(devices.map(({ name, status, reason }) => [name, reason ?? status])) };
  }

  /** What each device really runs, whatever the gateway believes. */
  versions(agent = 'probe') {
    return this.devices.map(({ up }) => up?.node.host.status(agent)?.version);
  }

  async cut(name) {
    this.links[name].isCut = true;
    await this.until(() => this.statusOf(name).state === 'offline');
  }

  async mend(name) {
    this.links[name].isCut = false;
    await this.until(() => this.statusOf(name).state === 'online');
    await this.pass(2000);
  }

  /** Signs a change to the trust list, and lets it spread. */
  async trust(change, secret = ROOT_SECRET) {
    const { documents, current } = this.gateway.up.deployer.trust;
    await this.post('trust', { lists: [...documents, signTrustList(change(current), secret)].map(toBase64) });
    await this.pass(2000);
  }
}
