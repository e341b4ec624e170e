import { SUBMIT } from '../features/forms/values.ts';
import type { Forms } from '../sdk/forms.ts';
import type { App } from './apps.ts';

/** An app's forms count only if it may show them and can take them back. */
export function formsOf({ manifest, program }: App): Forms | undefined {
  return manifest.grants.includes('ui') && program.outline.hook.includes(SUBMIT) ? program.forms : undefined;
}
