import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startSimulator } from '../../device/sim/simulator.ts';
import { startGateway } from '../../gateway/server.ts';
import { DEVICE_PROFILES } from '../../runtime/base/profiles.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { DEFAULT_VISITORS } from '../../runtime/features/mobility/visitors.ts';
import type { Closer } from '../../runtime/platform/node/closer.ts';
import { randomBytes } from '../../runtime/platform/node/system.ts';
import { ApiClient } from '../api/client.ts';
import type { ProfileChoice } from '../options/common.ts';
import { remark, shellWord } from '../terminal/output.ts';

/** Where builds go, and what signs them. */
export interface Target {
  readonly api: ApiClient;
  readonly device: string;
  readonly secretKey: Uint8Array;
}

const DEVICE = 'sim';
const ENROLMENT_TIME = 60_000;

/** A gateway and one simulated device in this process, with a throwaway key and folder. */
export async function startSandbox(closer: Closer, profile: ProfileChoice): Promise<Target> {
  const folder = mkdtempSync(join(tmpdir(), 'midge-dev-'));
  closer.add({ close: () => rmSync(folder, { recursive: true, force: true }) });
  const [data, secretKey] = [join(folder, 'gateway'), randomBytes(32)];
  const ignore = (): void => undefined;
  // Admit visitors, so that a failed move gives its real reason and not advice about --visitors.
  const visitors = { ...DEFAULT_VISITORS, publishers: ['*'] };
  const ports = { host: '127.0.0.1', port: 0, linePort: 0, mqttPort: 0 };
  const { gateway, mqtt } = closer.add(
    await startGateway({ ...ports, data, rootKey: publicKeyOf(secretKey), links: [], visitors, onLog: ignore }),
  );
  closer.add(
    await startSimulator({
      data: join(folder, DEVICE),
      token: await gateway.enroll(DEVICE, ENROLMENT_TIME),
      profile: DEVICE_PROFILES[profile],
      link: { kind: 'mqtt', address: mqtt },
      onLog: ignore,
      onRejected: ignore,
    }),
  );
  remark(`A simulated ${profile} is up. To reach it from another terminal:\n  export MIDGE_DATA=${shellWord(data)}`);
  return { api: new ApiClient({ data }), device: DEVICE, secretKey };
}
