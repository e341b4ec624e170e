import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect } from 'vitest';
import { ApiClient } from '../../cli/api/client.ts';
import { followRollout } from '../../cli/fleet/rollout-watch.ts';
import { generateKeyFiles, readSecretKey } from '../../cli/keys/key-files.ts';
import { signBundle } from '../../runtime/bundle/bundle.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { REGISTER } from '../../runtime/sdk/abi.ts';
import { midge, scratch, startMidge } from './command.ts';

/** Below the ports that the system hands out, and apart from other workers', so that it is still free when it is used. */
const FIRST_PORT = 10_000 + (Number(process.env.VITEST_POOL_ID ?? 0) % 20) * 1000;
let portsTaken = process.pid;

export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + (portsTaken++ % 1000);
    const server = createServer().listen(port, '127.0.0.1');
    const isFree = await once(server, 'listening').then(Boolean, () => false);
    await new Promise((closed) => server.close(closed));
    if (isFree) return port;
  }
}

const COUNTER = `state: { numbers: [] }, actions: {
  note(ctx, { number }) { return ctx.state.numbers.push(number); },
  get: (ctx) => ctx.state.numbers }`;

/** A home folder in which to run real gateways and devices, as a user would. */
export class Site {
  home = scratch();
  options = { cwd: this.home, env: { HOME: this.home, MIDGE_KEY: 'key' } };

  constructor() {
    generateKeyFiles(this.path('key'));
  }

  path(...names) {
    return join(this.home, ...names);
  }

  get api() {
    return new ApiClient({ data: this.path('.midge/gateway') });
  }

  apiOf(device) {
    return new ApiClient({ data: this.path('.midge/devices', device) });
  }

  start(...args) {
    return startMidge(args, this.options);
  }

  run(...args) {
    return midge(args, this.options);
  }

  /** Runs a command that must succeed, and gives what it printed. */
  async say(...args) {
    const { code, stdout, stderr } = await this.run(...args);
    expect({ code, stderr: code === 0 ? '' : stderr }).toEqual({ code: 0, stderr: '' });
    return stdout.trim();
  }

  async refuses(pattern, ...args) {
    const { code, stderr } = await this.run(...args);
    expect(stderr).toMatch(pattern);
    expect(stderr).not.toMatch(/\n\s+at /);
    expect(code).toBe(1);
  }

  /** Started again, it has the same ports for its devices. */
  async gateway(...args) {
    this.ports ??= ['--mqtt-port', await freePort(), '--line-port', await freePort()].map(String);
    const gateway = this.start('gateway', '--trust', 'key.pub', '--port', '0', '--json', ...this.ports, ...args);
    this.addresses = JSON.parse((await gateway.printed(/^\{.*\}$/m))[0]);
    return gateway;
  }

  async token(name) {
    return (await this.api.call('POST', 'devices', { name })).token;
  }

  async device(name, ...links) {
    this.tokens ??= {};
    this.tokens[name] ??= await this.token(name);
    return this.start('device', '--join', this.tokens[name], ...links);
  }

  async connectedDevice(name, ...links) {
    const device = await this.device(name, ...links);
    await device.printed(/is connected/);
    return device;
  }

  sign(definition = COUNTER, manifest = {}) {
    return signBundle(
      { name: 'probe', version: '1.0.0', ...manifest },
      `${REGISTER}({${definition}})`,
      readSecretKey(this.path('key')),
    );
  }

  async deploy(device, bundle = this.sign(), fields = {}) {
    const begun = await this.api.call('POST', 'rollouts', { bundle: toBase64(bundle), to: device, ...fields });
    return (await followRollout(this.api, begun, { timeout: 45_000 })).progress;
  }

  async call(receiver, action, args = {}, wait = 45_000, api = this.api) {
    const message = { performative: 'request', receivers: [receiver], content: { action, args } };
    return (await api.call('POST', 'messages', { message, wait })).reply?.content;
  }

  async statusOf(name) {
    return (await this.api.get('devices')).devices.find((device) => device.name === name);
  }
}
