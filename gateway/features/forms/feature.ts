import { GATEWAY } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { verifyBundle } from '../../../runtime/bundle/bundle.ts';
import { FORMS } from '../../../runtime/features/forms/guest.ts';
import { checkReaches } from '../../../runtime/node/api/caller.ts';
import { route } from '../../../runtime/node/api/route.ts';
import type { Node } from '../../../runtime/node/node.ts';
import { declared } from '../../../runtime/sdk/abi.ts';
import type { Forms } from '../../../runtime/sdk/forms.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import type { Deployer } from '../deploy/deployer.ts';
import { deployFeature } from '../deploy/feature.ts';

export interface AppForms {
  readonly app: string;
  readonly version: string;
  readonly forms: Forms;
}

/** Offers the console the forms of deployed apps, so that a report taken by voice gets the same questions. */
export const formsFeature = {
  name: 'forms',
  open(gateway: Gateway) {
    const { deployer } = gateway.use(deployFeature);
    const routes = () => [
      /** Lists the forms of the deployed apps that file reports. */
      route('GET', '/v1/forms', 'read', {}, async (_, { caller }): Promise<AppForms[]> => {
        checkReaches(caller, GATEWAY);
        const installs = deployer.rollouts.all.flatMap(({ isLive, record }) => (isLive && record.install) || []);
        const latestOfEach = new Map(installs.map(({ app, bundle }) => [app, bundle]));
        return (await Promise.all([...latestOfEach.values()].map((id) => formsIn(gateway.node, deployer, id)))).flat();
      }),
    ];
    return { routes };
  },
} satisfies GatewayFeature;

async function formsIn(node: Node, deployer: Deployer, id: string): Promise<AppForms[]> {
  const { manifest, bytes } = await deployer.bundles.get(id);
  if (!manifest.grants.includes('ui') || !manifest.grants.includes('report')) return [];
  try {
    // Loading runs the bundle's top level, so its key must still be trusted.
    const { code } = verifyBundle(bytes, deployer.trust.current);
    const { engine, guests } = node.services;
    const forms = declared(await engine.load({ code, memory: manifest.memory, guests }, Date.now), FORMS);
    return forms ? [{ app: manifest.name, version: manifest.version, forms }] : [];
  } catch (error) {
    if (!(error instanceof MidgeError)) throw error;
    node.notice(`the console cannot offer the forms of ${manifest.name}: ${error.message}`);
    return [];
  }
}
