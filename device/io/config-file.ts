import { existsSync, renameSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { stringifyJson } from '../../runtime/encoding/json.ts';
import type { ValueObject } from '../../runtime/encoding/value.ts';
import { located } from '../../runtime/errors.ts';
import { readText, writeFile } from '../../runtime/nodejs/files.ts';
import { readJsonObject } from '../../runtime/nodejs/json-file.ts';
import { MiB } from '../../runtime/units.ts';
import { type Config, type ConfigSource, readConfig } from './config.ts';

/** The outputs that the daemon last started with. By the time that it dies, its own file may have been edited. */
const COPY = 'outputs.json';

export interface ConfigFile extends Config {
  /** Keeps what it takes to reach the safe values in a device's data folder. */
  remember(data: string): void;
}

export async function readConfigFile(path: string, simulate = false): Promise<ConfigFile> {
  const source = { fields: readJsonObject(path), folder: resolve(dirname(path)), simulate };
  const config = await readNamed(path, source);
  const { outputs, sysfs } = source.fields;
  return { ...config, remember: (data) => save(join(data, COPY), { ...source, fields: { outputs, sysfs } }) };
}

/** Nothing, if no device has run in this folder with a configuration file. */
export async function rememberedOutputs(data: string): Promise<Config | undefined> {
  const path = join(data, COPY);
  return existsSync(path) ? readNamed(path, readJsonObject(path) as ConfigSource & ValueObject) : undefined;
}

const readNamed = (path: string, source: ConfigSource): Promise<Config> =>
  readConfig(source).catch((error) => Promise.reject(located(path, error)));

/** Only if it differs, so that a device can start on a disk that is full. */
function save(path: string, source: ConfigSource): void {
  const text = stringifyJson(source);
  if (existsSync(path) && readText(path, 2 * MiB) === text) return;
  writeFile(`${path}.new`, text, { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
}
