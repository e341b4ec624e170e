import { existsSync } from 'node:fs';
import { MidgeError, messageOf } from '../../runtime/base/errors.ts';
import type { ValueObject } from '../../runtime/encoding/value.ts';
import type { PointStatus } from '../../runtime/features/io/drivers.ts';
import { systemClock } from '../../runtime/platform/node/system.ts';
import { Board, SILENT } from './board.ts';
import { type Config, type ConfigSource, readConfig } from './config.ts';
import { recallOutputs } from './remembered.ts';

/** Puts the outputs of a device that is not running at their safe values, and returns their status. */
export async function makeSafe(data: string): Promise<PointStatus[]> {
  if (!existsSync(data)) throw new MidgeError('not-found', `no device has run in ${data}. Check --data.`);
  const source = recallOutputs(data);
  if (!source) return [];
  const config = await readConfig(source);
  const lock = await keepDeviceOut(data);
  const { outputs, problems } = await shutDown(config);
  await lock?.close();
  if (problems.length > 0) throw new MidgeError('io-error', problems.join('\n'));
  return outputs;
}

/** Makes safe the outputs that a crashed run had and the new configuration lacks. @returns what went wrong */
export async function makeDroppedSafe(data: string, next: ConfigSource | undefined): Promise<string[]> {
  try {
    const last = recallOutputs(data);
    const named = (next?.fields.outputs ?? {}) as ValueObject;
    const dropped = Object.entries(last?.fields.outputs ?? {}).filter(([name]) => !Object.hasOwn(named, name));
    if (!last || dropped.length === 0) return [];
    const config = await readConfig({ ...last, fields: { ...last.fields, outputs: Object.fromEntries(dropped) } });
    return (await shutDown(config)).problems;
  } catch (error) {
    return [`the outputs of the last run could not be made safe: ${messageOf(error)}`];
  }
}

async function shutDown(config: Config): Promise<{ outputs: PointStatus[]; problems: string[] }> {
  const board = new Board(config, systemClock, SILENT);
  const problems = await board.shutDown('the device is not running');
  const outputs = board.describe();
  return { outputs, problems: [...problems, ...(await board.close())] };
}

/** Refuses if the device is running. Any other failure is ignored, so that damaged data cannot leave outputs on. */
async function keepDeviceOut(data: string): Promise<{ close(): Promise<void> } | undefined> {
  try {
    return (await import('../../runtime/platform/node/lmdb/folder.ts')).lockFolder(data);
  } catch (error) {
    if (!(error instanceof MidgeError && error.code === 'conflict')) return undefined;
    throw new MidgeError(
      'conflict',
      `the device in ${data} is running. Stop it, or its agent, to make its outputs safe.`,
    );
  }
}
