import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { LineState } from '../../device/sim/simulator.ts';
import type { Progress } from '../../gateway/deploying/progress.ts';
import type { Listing } from '../../gateway/routes/devices.ts';
import type { Message } from '../../runtime/acl/message.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { MidgeError } from '../../runtime/errors.ts';
import type { AgentStatus } from '../../runtime/host/status.ts';
import type { Receipt } from '../../runtime/node/operator.ts';
import { createEngine } from '../../runtime/nodejs/engine-platform.ts';
import { makeFolder, writeFile } from '../../runtime/nodejs/files.ts';
import { readJsonObject } from '../../runtime/nodejs/json-file.ts';
import { PACKAGE_ROOT } from '../../runtime/nodejs/package-root.ts';
import { ApiClient } from '../api-client.ts';
import { type Build, buildAgent } from '../building/build-agent.ts';
import { generateKeyFiles, readSecretKey } from '../keys.ts';
import { followRollout } from '../rollout-watch.ts';
import type { Stage } from './stage.ts';

export const PATIENCE = 20_000;

/** The fleet that the demo drives, through the same API that the other verbs use. */
export class DemoFleet {
  readonly keyFile: string;
  readonly gatewayData: string;
  readonly palmData: string;
  readonly #engine = createEngine();

  constructor(private readonly stage: Stage) {
    this.keyFile = join(stage.folder, 'fleet.key');
    this.gatewayData = join(stage.folder, 'gateway');
    this.palmData = join(stage.folder, 'palm-1');
    generateKeyFiles(this.keyFile);
  }

  get gateway(): ApiClient {
    return new ApiClient({ data: this.gatewayData });
  }

  /** The handheld's own API, which stands in for its keyboard. */
  get handheld(): ApiClient {
    return new ApiClient({ data: this.palmData });
  }

  startGateway(): Promise<number> {
    const args = [
      'gateway',
      '--trust',
      `${this.keyFile}.pub`,
      '--data',
      this.gatewayData,
      '--port',
      '0',
      '--mqtt-port',
      '0',
    ];
    return this.stage.start(args, 'is ready');
  }

  startDevice(name: string, profile: string): Promise<number> {
    return this.stage.start(
      ['sim', name, '--profile', profile, '--data', this.stage.folder, '--gateway-data', this.gatewayData],
      'is connected',
    );
  }

  /** Builds a copy of a bundle that ships with Midge, perhaps under another version. */
  buildShipped(name: string, version?: string): Promise<Build> {
    const folder = join(this.stage.folder, name);
    cpSync(join(PACKAGE_ROOT, 'firmware-bundles', name), folder, { recursive: true });
    const manifest = readJsonObject(join(folder, 'agent.json'));
    return this.buildFrom(name, {
      'agent.json': JSON.stringify({ ...manifest, version: version ?? manifest.version }, undefined, 2),
    });
  }

  buildFrom(name: string, files: Record<string, string>): Promise<Build> {
    const folder = join(this.stage.folder, name);
    makeFolder(folder);
    for (const [file, text] of Object.entries(files)) writeFile(join(folder, file), text);
    return buildAgent(folder, readSecretKey(this.keyFile), this.#engine);
  }

  /** @returns the agent as the device then reports it, and the size of the transfer */
  async deploy({ bytes, sourceMap, manifest }: Build, to: string): Promise<AgentStatus & { readonly sent: number }> {
    const begun = await this.gateway.call<Progress>('POST', 'rollouts', { bundle: toBase64(bytes), sourceMap, to });
    const { progress, verdict } = await followRollout(this.gateway, begun, { timeout: PATIENCE });
    const [outcome] = progress.devices;
    const { devices } = await this.gateway.get<Listing>('devices', { to });
    const agent = devices[0]?.agents.find(({ name }) => name === manifest.name);
    if (verdict !== 'done' || !agent || !outcome)
      throw new MidgeError('conflict', `${to}: ${outcome?.reason ?? verdict}`);
    return { ...agent, sent: outcome.bytes };
  }

  async request(
    receiver: string,
    action: string,
    args: object = {},
    api = this.gateway,
  ): Promise<Message<Record<string, unknown>>> {
    const message = { performative: 'request', receivers: [receiver], content: { action, args } };
    const { reply } = await api.call<Receipt>('POST', 'messages', { message, wait: PATIENCE });
    if (!reply) throw new MidgeError('unreachable', `${receiver} did not answer.`);
    return reply as Message<Record<string, unknown>>;
  }

  setLine(cut?: boolean): Promise<LineState> {
    return this.handheld.call('POST', 'line', { cut });
  }

  /** All bytes so far, both ways: on the handheld's line with its framing, and in the Pi's packets. */
  async traffic(): Promise<number> {
    const { devices } = await this.gateway.get<Listing>('devices');
    const pi = devices.find(({ name }) => name === 'pi-1');
    const hasPalm = devices.some(({ name }) => name === 'palm-1');
    return (pi ? pi.sentBytes + pi.receivedBytes : 0) + (hasPalm ? (await this.setLine()).bytes : 0);
  }
}
