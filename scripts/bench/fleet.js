import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiClient } from '../../cli/api/client.ts';
import { followRollout } from '../../cli/fleet/rollout-watch.ts';
import { scratchFolder } from './measuring.js';
import { startProgram } from './processes.js';
import { checkReply, requestTo } from './workload.js';

const MIDGE = 'dist/midge.js';
const WAIT = 120_000;

/** A real `midge gateway` on loopback, driven through its HTTP API. */
export class Fleet {
  /** @param prepare fills the data folder before the gateway starts */
  static async start(prepare, { agent = 'scripts/bench/counter', flags = [] } = {}) {
    const folder = scratchFolder();
    const [key, bundle, data] = ['fleet.key', 'counter.midge', 'gateway'].map((name) => join(folder, name));
    execFileSync(process.execPath, [MIDGE, 'keygen', key]);
    execFileSync(process.execPath, [MIDGE, 'build', agent, '--key', key, '--out', bundle]);
    const anyPorts = ['--port', '0', '--mqtt-port', '0'];
    await prepare?.(data, `${key}.pub`, bundle);
    const startedAt = performance.now();
    const gateway = startProgram([MIDGE, 'gateway', '--trust', `${key}.pub`, '--data', data, ...anyPorts, ...flags]);
    const [url] = await gateway.printed(/http:\S+(?=\n)/);
    const startTime = performance.now() - startedAt;
    const token = readFileSync(join(data, 'api-token'), 'utf8').trim();
    return Object.assign(new Fleet(), {
      folder,
      data,
      gateway,
      startTime,
      url,
      token,
      bundle: readFileSync(bundle, 'base64'),
    });
  }

  /** @returns a way to start the device, as often as wanted, with the same data folder */
  async enroll(name) {
    const { token, mqtt } = await this.post('devices', { name });
    return () => startProgram([MIDGE, 'device', '--join', token, '--mqtt', mqtt, '--data', join(this.folder, name)]);
  }

  async deployCounter(device, name) {
    const begun = await this.post('rollouts', { bundle: this.bundle, to: device, name });
    const api = new ApiClient({ gateway: this.url, token: this.token });
    const { verdict } = await followRollout(api, begun, { timeout: WAIT });
    if (verdict !== 'done') throw new Error(`${name}@${device} is ${verdict}.`);
  }

  async askCounter(device, name) {
    const { performative, receivers, content } = requestTo(`${name}@${device}`, 0);
    checkReply((await this.post('messages', { message: { performative, receivers, content }, wait: WAIT })).reply);
  }

  /** Gives the response, with its body still to be read. */
  async get(path) {
    const response = await fetch(`${this.url}/v1/${path}`, { headers: { authorization: `Bearer ${this.token}` } });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response;
  }

  async post(path, fields) {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json' };
    const response = await fetch(`${this.url}/v1/${path}`, { method: 'POST', headers, body: JSON.stringify(fields) });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  }

  async crashAndRestart(mqttPort) {
    await this.gateway.stop('SIGKILL');
    this.gateway = startProgram([MIDGE, 'gateway', '--data', this.data, '--port', '0', '--mqtt-port', mqttPort]);
    [this.url] = await this.gateway.printed(/http:\S+(?=\n)/);
  }

  close() {
    return this.gateway.stop();
  }
}
