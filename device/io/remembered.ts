import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { stringifyJson } from '../../runtime/encoding/json.ts';
import type { ValueObject } from '../../runtime/encoding/value.ts';
import { replacePrivateFile } from '../../runtime/platform/node/files.ts';
import { readJsonObject } from '../../runtime/platform/node/json-file.ts';
import { defineValue } from '../../runtime/store/table.ts';
import type { ConfigSource } from './config.ts';

/* The outputs that a device last started with. Its configuration file may have been edited by the time that it crashes. */

/** Stored while outputs may be on, so that the next boot knows whether this run made them safe. */
export const OUTPUTS_LIVE = defineValue<true>('outputs-live');

const pathIn = (data: string): string => join(data, 'outputs.json');

/** It writes only if they differ, so that a device can start on a disk that is full. A damaged copy is replaced. */
export function rememberOutputs(data: string, source: ConfigSource | undefined): void {
  const path = pathIn(data);
  const { outputs, sysfs } = source?.fields ?? {};
  const text = outputs && stringifyJson({ ...source, fields: { outputs, sysfs } });
  if (typeof text !== 'string') rmSync(path, { force: true });
  else if (!existsSync(path) || !readFileSync(path).equals(Buffer.from(text))) replacePrivateFile(path, text);
}

export function recallOutputs(data: string): ConfigSource | undefined {
  return existsSync(pathIn(data)) ? (readJsonObject(pathIn(data)) as ConfigSource & ValueObject) : undefined;
}
