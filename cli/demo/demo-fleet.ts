import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { Progress } from '../../gateway/features/deploy/progress.ts';
import type { Message } from '../../runtime/acl/message.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import type { AgentStatus } from '../../runtime/host/status.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import { makeFolder, writeFile } from '../../runtime/platform/node/files.ts';
import { readJsonObject } from '../../runtime/platform/node/json-file.ts';
import { ApiClient } from '../api/client.ts';
import { type Build, buildAgent } from '../building/build-agent.ts';
import { shipped } from '../building/shipped.ts';
import { followRollout } from '../fleet/rollout-watch.ts';
import { generateKeyFiles, readSecretKey } from '../keys/key-files.ts';
import { valleyOverlays } from './valley.ts';
import type { DemoWorkspace } from './workspace.ts';

export const TIMEOUT = 20_000;

type Reply = Message<Record<string, unknown>>;

/** The fleet that the demo drives, through the same API that the other verbs use. */
export class DemoFleet {
  readonly keyFile: string;
  readonly gatewayData: string;
  readonly palmData: string;
  readonly gateway: ApiClient;
  /** The handheld's own API, which stands in for its keyboard. */
  readonly handheld: ApiClient;
  readonly #engine = createEngine();

  constructor(private readonly workspace: DemoWorkspace) {
    this.keyFile = join(workspace.folder, 'fleet.key');
    this.gatewayData = join(workspace.folder, 'gateway');
    this.palmData = join(workspace.folder, 'palm-1');
    this.gateway = this.apiOf('gateway');
    this.handheld = this.apiOf('palm-1');
    generateKeyFiles(this.keyFile);
  }

  apiOf(node: string): ApiClient {
    return new ApiClient({ data: join(this.workspace.folder, node) });
  }

  startGateway(): Promise<number> {
    const overlays = Object.entries(valleyOverlays()).flatMap(([name, geoJson]) => {
      const file = join(this.workspace.folder, `${name}.geojson`);
      writeFile(file, JSON.stringify(geoJson));
      return ['--overlay', file];
    });
    const files = ['--trust', `${this.keyFile}.pub`, '--data', this.gatewayData, ...overlays];
    return this.workspace.start(['gateway', '--port', '0', '--mqtt-port', '0', ...files], 'is ready');
  }

  startDevice(name: string, profile: string): Promise<number> {
    return this.#simulate([name, '--profile', profile], 1);
  }

  /** They are named ROLE-1, ROLE-2 and so on, and labelled with their role. */
  startHandhelds(role: string, count: number): Promise<number> {
    return this.#simulate([role, '--count', String(count), '--label', `role=${role}`], count);
  }

  #simulate(args: readonly string[], count: number): Promise<number> {
    const folders = ['--data', this.workspace.folder, '--gateway-data', this.gatewayData];
    return this.workspace.start(['sim', ...args, ...folders], 'is connected', count);
  }

  /** Builds a copy of a bundle that ships with Midge, perhaps under another version. */
  buildShipped(name: string, version?: string): Promise<Build> {
    const folder = join(this.workspace.folder, name);
    cpSync(shipped(name), folder, { recursive: true });
    const manifest = readJsonObject(join(folder, 'agent.json'));
    return this.buildFrom(name, {
      'agent.json': JSON.stringify({ ...manifest, version: version ?? manifest.version }, undefined, 2),
    });
  }

  buildFrom(name: string, files: Record<string, string>): Promise<Build> {
    const folder = join(this.workspace.folder, name);
    makeFolder(folder);
    for (const [file, text] of Object.entries(files)) writeFile(join(folder, file), text);
    return buildAgent(folder, readSecretKey(this.keyFile), this.#engine);
  }

  async rollOut({ bytes, sourceMap }: Build, to: string, config?: object): Promise<Progress> {
    const fields = { bundle: toBase64(bytes), sourceMap, to, config };
    const begun = await this.gateway.call('POST', 'rollouts', fields);
    const { progress, verdict } = await followRollout(this.gateway, begun, { timeout: TIMEOUT });
    if (verdict !== 'done') throw new MidgeError('conflict', `${to}: ${progress.devices[0]?.reason ?? verdict}`);
    return progress;
  }

  /** @returns the agent as the device then reports it, and the size of the transfer */
  async deploy(build: Build, to: string): Promise<AgentStatus & { readonly sent: number }> {
    const [outcome] = (await this.rollOut(build, to)).devices;
    const { devices } = await this.gateway.get('devices', { to });
    const agent = devices[0]?.agents.find(({ name }) => name === build.manifest.name);
    if (!agent || !outcome) throw new MidgeError('conflict', `${to} does not report ${build.manifest.name}.`);
    return { ...agent, sent: outcome.bytes };
  }

  async request(receiver: string, action: string, args: object = {}, api = this.gateway): Promise<Reply> {
    const message = { performative: 'request', receivers: [receiver], content: { action, args } };
    const { reply } = await api.call('POST', 'messages', { message, wait: TIMEOUT });
    if (!reply) throw new MidgeError('unreachable', `${receiver} did not answer.`);
    return reply as Reply;
  }

  setLine(cut?: boolean, device = 'palm-1'): Promise<{ readonly bytes: number }> {
    return this.apiOf(device).call('POST', 'line', { cut });
  }

  /** All bytes so far, both ways: on the handheld's line with its framing, and in the Pi's packets. */
  async traffic(): Promise<number> {
    const { devices } = await this.gateway.get('devices');
    const pi = devices.find(({ name }) => name === 'pi-1');
    const hasPalm = devices.some(({ name }) => name === 'palm-1');
    return (pi ? pi.sentBytes + pi.receivedBytes : 0) + (hasPalm ? (await this.setLine()).bytes : 0);
  }
}
