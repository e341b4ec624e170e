import { GATEWAY } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { verifyBundle } from '../../../runtime/bundle/bundle.ts';
import { FORMS } from '../../../runtime/features/forms/guest.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { route } from '../../../runtime/node/api/route.ts';
import { declared } from '../../../runtime/sdk/abi.ts';
import type { Forms } from '../../../runtime/sdk/forms.ts';
import type { Gateway } from '../../core/gateway.ts';
import type { Deployer } from '../deploy/deployer.ts';

export interface AppForms {
  readonly app: string;
  readonly version: string;
  readonly forms: Forms;
}

export function formRoutes({ node }: Gateway, deployer: Deployer) {
  async function formsIn(id: string): Promise<AppForms[]> {
    const { manifest, bytes } = await deployer.bundles.get(id);
    if (!manifest.grants.includes('ui') || !manifest.grants.includes('report')) return [];
    try {
      // Loading runs the bundle's top level, so its key must still be trusted.
      const { code } = verifyBundle(bytes, deployer.trust.current);
      const loaded = await node.services.engine.load(
        { code, memory: manifest.memory, guests: node.services.guests },
        Date.now,
      );
      const forms = declared(loaded, FORMS);
      return forms ? [{ app: manifest.name, version: manifest.version, forms }] : [];
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      node.notice(`the console cannot offer the forms of ${manifest.name}: ${error.message}`);
      return [];
    }
  }

  return [
    /** Lists the forms of the deployed apps that file reports. */
    route('GET', '/v1/forms', 'read', {}, async (_, { caller }): Promise<AppForms[]> => {
      checkReaches(caller, GATEWAY);
      const installs = deployer.rollouts.all.flatMap(({ isLive, record }) => (isLive && record.install) || []);
      const latestOfEach = new Map(installs.map(({ app, bundle }) => [app, bundle]));
      return (await Promise.all([...latestOfEach.values()].map(formsIn))).flat();
    }),
  ];
}
