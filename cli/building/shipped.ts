import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../runtime/platform/node/package-root.ts';

/** The folder of an agent that ships with Midge. */
export const shipped = (name: string): string => join(PACKAGE_ROOT, 'firmware-bundles', name);

export const isShipped = (name: string): boolean => /^[\w-]+$/.test(name) && existsSync(shipped(name));

/**
 * Lets `firmware-bundles/NAME` work from any folder. A bare name does not: typed in the wrong folder, it would sign
 * and deploy Midge's `thermostat` in place of the user's own.
 */
export function orShipped(path: string): string {
  const [, name] = /^firmware-bundles\/([\w-]+)\/?$/.exec(path) ?? [];
  return name && !existsSync(path) && isShipped(name) ? shipped(name) : path;
}
