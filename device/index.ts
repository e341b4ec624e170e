/* `midge-agents/device`: a device inside your own Node program. */

import { DEVICE_PROFILES } from '../runtime/base/profiles.ts';
import { parseJoinToken } from '../runtime/link/join-token.ts';
import { type Embedded, type EmbeddingOptions, embedded, linksIn } from '../runtime/platform/node/embedding.ts';
import { startDevice as startDaemon } from './daemon.ts';

export { MidgeError } from '../runtime/base/errors.ts';

export interface DeviceOptions extends EmbeddingOptions {
  /** The token from `midge enroll`. Needed until the device has joined. */
  readonly join?: string;
  /** With a token that admits many devices. */
  readonly name?: string;
  readonly profile?: keyof typeof DEVICE_PROFILES;
  /** The gateway will not let it join. Its agents run on until it is closed. */
  onRejected?(reason: Error): void;
}

export interface EmbeddedDevice extends Embedded {
  readonly name: string;
}

export async function startDevice(options: DeviceOptions): Promise<EmbeddedDevice> {
  const { data, join, name, profile = 'pi', onLog = () => undefined } = options;
  const { device, close } = await startDaemon({
    data,
    name,
    token: join === undefined ? undefined : parseJoinToken(join),
    links: linksIn(options),
    profile: DEVICE_PROFILES[profile],
    onLog,
    onRejected: options.onRejected ?? ((reason, { node }) => node.notice(reason.message, 'error')),
  });
  return { name: device.name, ...embedded(device.node, close) };
}
