import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Result } from '../../gateway/client/calls.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { writeFile } from '../../runtime/platform/node/files.ts';
import { readJsonObject } from '../../runtime/platform/node/json-file.ts';
import type { ApiClient } from '../api/client.ts';
import { remark } from '../terminal/output.ts';

/** Where devices can reach the gateway. */
export type Addresses = Result<'GET', 'addresses'>;

/** What simulated devices need to know of their gateway before they start. */
export interface Survey {
  readonly addresses: Addresses;
  readonly joined: ReadonlySet<string>;
}

const addressFileIn = (folder: string): string => join(folder, 'gateway.json');

export function rememberAddresses(folder: string, { mqtt, line }: Addresses): void {
  writeFile(addressFileIn(folder), JSON.stringify({ mqtt, line }));
}

/** Asks the gateway. If it is down, devices that have run before start all the same, as real ones do. */
export async function surveyFleet(
  api: ApiClient,
  names: readonly string[],
  folderOf: (name: string) => string,
): Promise<Survey> {
  try {
    const [addresses, { devices }] = await Promise.all([api.get('addresses'), api.get('devices')]);
    return { addresses, joined: new Set(devices.filter(({ state }) => state !== 'invited').map(({ name }) => name)) };
  } catch (error) {
    const files = names.map((name) => addressFileIn(folderOf(name)));
    if (!(error instanceof MidgeError && error.code === 'unreachable' && files.every(existsSync))) throw error;
    remark('The gateway is down. Starting without it, to connect when it is back.');
    return { addresses: readJsonObject(files[0] as string) as unknown as Addresses, joined: new Set(names) };
  }
}
