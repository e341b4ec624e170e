import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { refuse } from '../../runtime/base/errors.ts';
import type { ValueObject } from '../../runtime/encoding/value.ts';
import type { Driver, Kind, Place, Port, Role, Wire } from './kit/driver.ts';
import { problemOf } from './kit/plain-data.ts';
import { SHARED_SETTINGS } from './kit/point-settings.ts';

/** The default export of a user's module. */
type UserModule = Partial<Record<Kind, (settings: ValueObject, wire: Wire) => Port | undefined | Promise<Port>>>;

const NEEDED = { input: undefined, output: 'write', call: 'call' } as const;

/** Runs inside the device, with all of its rights. Settings that Midge does not know are the module's own. */
export async function userDriver(name: string, given: ValueObject, { folder }: Place): Promise<Driver> {
  const path = resolve(folder, name);
  if (!existsSync(path)) refuse(`there is no file ${path}.`);
  const loaded = await import(pathToFileURL(path).href).catch((error) => refuse(`${path}: ${problemOf(error)}.`));
  const module: UserModule = loaded.default ?? {};

  function roleFor(kind: Kind): Role | undefined {
    if (typeof module[kind] !== 'function') return undefined;
    const own = Object.keys(given).filter((setting) => !Object.hasOwn(SHARED_SETTINGS[kind], setting));
    return {
      settings: Object.fromEntries(own.map((setting) => [setting, () => given[setting]])),
      async open(_, wire) {
        const port = (await module[kind]?.(given, wire)) ?? {};
        const needed = NEEDED[kind];
        if (needed && typeof port[needed] !== 'function')
          throw new Error(`${kind}() in ${name} must return { ${needed} }`);
        return port;
      },
    };
  }

  return { input: roleFor('input'), output: roleFor('output'), call: roleFor('call') };
}
