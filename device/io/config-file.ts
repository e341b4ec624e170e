import { dirname, resolve } from 'node:path';
import { located } from '../../runtime/errors.ts';
import { readJsonObject } from '../../runtime/nodejs/json-file.ts';
import { type Config, readConfig } from './config.ts';

export async function readConfigFile(path: string, simulate = false): Promise<Config> {
  const source = { fields: readJsonObject(path), folder: resolve(dirname(path)), simulate };
  const config = await readConfig(source).catch((error) => Promise.reject(located(path, error)));
  return { ...config, source };
}
