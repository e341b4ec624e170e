import { PERFORMATIVES } from '../../runtime/acl/message.ts';
import { MidgeError, quote, refuse, suggest } from '../../runtime/base/errors.ts';
import { DEVICE_PROFILES, PI } from '../../runtime/base/profiles.ts';
import { formatSize } from '../../runtime/base/units.ts';
import type { Manifest } from '../../runtime/bundle/manifest.ts';
import { GUESTS } from '../../runtime/features/index.ts';
import { hasGrant } from '../../runtime/host/grants.ts';
import type { Outline } from '../../runtime/sdk/abi.ts';
import type { KernelAgent } from '../../runtime/sdk/types.ts';

const KERNEL_HOOKS: readonly (keyof KernelAgent<never, never, never>)[] = [
  'state',
  'config',
  'create',
  'start',
  'stop',
  'link',
  'dispose',
  'upgrade',
  'timers',
  'actions',
  'on',
];
const AGENT_PARTS = [...KERNEL_HOOKS, ...GUESTS.flatMap(({ hooks = [] }) => hooks)];

export function checkFits({ name, memory, profiles }: Manifest, size: number, areProfilesNamed: boolean): void {
  const named = Object.values(DEVICE_PROFILES).filter((profile) => areProfilesNamed && profiles.includes(profile.name));
  for (const profile of [...named, PI]) {
    const [what, amount, limit] =
      memory > profile.heap ? ['memory', memory, profile.heap] : ['bundle', size, profile.bundle];
    if (amount <= limit) continue;
    throw new MidgeError(
      'too-large',
      `${name}'s ${what} is ${formatSize(amount)}, and a ${profile.name} allows ${formatSize(limit)}.`,
    );
  }
}

/** Without the grant, the handler would never run. */
export function checkInputsAreGranted({ inputs }: Outline, manifest: Manifest): void {
  const name = inputs.find((key) => !key.includes('*') && !hasGrant(manifest, 'io:read:', key));
  if (name !== undefined) refuse(`"inputs" has a handler for ${quote(name)}. Add "io:read:${name}" to its grants.`);
}

/** esbuild checks no types, so a mistyped handler would otherwise never run, and nobody would know. */
export function checkOutline({ hook, on }: Outline): void {
  const checks = [
    [hook, AGENT_PARTS, 'part of an agent'],
    [on, PERFORMATIVES, 'a performative'],
  ] as [readonly string[], readonly string[], string][];
  for (const [names, known, kind] of checks) {
    const unknown = names.find((name) => !known.includes(name));
    if (unknown !== undefined) refuse(`${quote(unknown)} is not ${kind}. ${suggest(unknown, known)}`);
  }
}
