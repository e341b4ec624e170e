import { refuse } from '../../runtime/base/errors.ts';
import { ACCEPT_LOCAL, ACCEPT_OPERATORS, type Manifest } from '../../runtime/bundle/manifest.ts';
import type { Program } from '../../runtime/engine/program.ts';
import { FORMS } from '../../runtime/features/forms/guest.ts';
import { SUBMIT } from '../../runtime/features/forms/values.ts';
import { declared } from '../../runtime/sdk/abi.ts';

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
