import { PERFORMATIVES } from '../../runtime/acl/message.ts';
import { MidgeError, quote, refuse, suggest } from '../../runtime/base/errors.ts';
import { DEVICE_PROFILES, PI } from '../../runtime/base/profiles.ts';
import { formatSize } from '../../runtime/base/units.ts';
import { ACCEPT_LOCAL, ACCEPT_OPERATORS, type Manifest } from '../../runtime/bundle/manifest.ts';
import type { Program } from '../../runtime/engine/program.ts';
import { FORMS } from '../../runtime/features/forms/guest.ts';
import { SUBMIT } from '../../runtime/features/forms/values.ts';
import { GUESTS } from '../../runtime/features/host-features.ts';
import { hasGrant } from '../../runtime/host/grants.ts';
import { declared, type Outline } from '../../runtime/sdk/abi.ts';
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
  checkAreKnown(hook, AGENT_PARTS, 'part of an agent');
  checkAreKnown(on, PERFORMATIVES, 'a performative');
}

function checkAreKnown(names: readonly string[], known: readonly string[], kind: string): void {
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) refuse(`${quote(unknown)} is not ${kind}. ${suggest(unknown, known)}`);
}

/** Loading has checked the descriptions. This checks that a user could see the forms, and send them. */
export function checkFormsAreUsable(program: Program, { grants, accept }: Manifest): void {
  const { outline } = program;
  const hasHandler = outline.hook.includes(SUBMIT);
  if (!declared(program, FORMS)) {
    if (hasHandler) refuse('it has "submit" but no "forms". An ordinary action belongs in "actions".');
    return;
  }
  if (!hasHandler) refuse('it has "forms" but nothing to take them. Add: submit(ctx, { form, values }) { ... }');
  if (outline.action.includes(SUBMIT)) refuse('forms arrive as the action "submit". Rename the one in "actions".');
  if (!grants.includes('ui')) refuse('it has "forms". Add "ui" to "grants" in agent.json.');
  if (!accept.includes(ACCEPT_OPERATORS) && !accept.includes(ACCEPT_LOCAL)) {
    refuse(`forms come from the device's operator. Add "${ACCEPT_OPERATORS}" to "accept" in agent.json.`);
  }
}
