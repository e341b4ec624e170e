import type { Declaration, Guest } from '../../sdk/abi.ts';
import type { Forms } from '../../sdk/forms.ts';
import { checkForms, MAX_FORMS_BYTES } from './description.ts';
import { SUBMIT } from './values.ts';

export const FORMS: Declaration<Forms> = { key: 'forms', maxBytes: MAX_FORMS_BYTES, check: checkForms };

export const formsGuest: Guest = { hooks: [FORMS.key, SUBMIT], declares: FORMS };
