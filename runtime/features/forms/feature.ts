import type { App } from '../../host/apps.ts';
import type { Host } from '../../host/host.ts';
import type { Feature } from '../../node/feature.ts';
import { declared } from '../../sdk/abi.ts';
import type { Forms } from '../../sdk/forms.ts';
import { FORMS, formsGuest } from './guest.ts';
import { checkSubmission, SUBMIT } from './values.ts';

/** Checks each `submit` request against the agent's forms, and passes it to the `submit` hook. */
export const forms: Feature<{ readonly host: Host }> = {
  name: 'forms',
  guest: formsGuest,
  open({ host }) {
    host.extend({
      actions: {
        [SUBMIT](app, args) {
          const offered = offeredBy(app);
          return offered && checkSubmission(offered, args);
        },
      },
    });
    return {};
  },
};

/** The forms that an agent offers while it runs. */
export function formsOf(host: Host, agent: string): Forms | undefined {
  const app = host.components.agents.get(agent)?.app;
  return app && offeredBy(app);
}

/** An app's forms count only if it has the grant to show them and a hook to take them back. */
function offeredBy({ manifest, program }: App): Forms | undefined {
  return manifest.grants.includes('ui') && program.outline.hook.includes(SUBMIT) ? declared(program, FORMS) : undefined;
}
