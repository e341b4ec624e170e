import type { Forms, Submission } from '../../sdk/forms.ts';

export interface FormsHooks<Ctx, All extends Forms> {
  /** What the device's user can fill in. Needs the `ui` grant. */
  forms?: All;
  /**
   * Takes a filled-in form. A throw gives it back to the user, with the error's message. Return the id of the report
   * or the `replyWith` of the message that it became, so that the user can follow its delivery and correct it.
   */
  submit?: (ctx: Ctx, input: Submission<NoInfer<All>>) => unknown;
}
