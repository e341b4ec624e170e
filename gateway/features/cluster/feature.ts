import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { Branches } from './branches.ts';

/** Takes in what other gateways have stored. A lone gateway needs it too, if restored from a cluster's backup. */
export const clusterFeature = {
  name: 'cluster',
  async open({ node, fleet, admission, acceptor }: Gateway) {
    const branches = new Branches(node, fleet, admission, acceptor);
    await branches.owners.restore();
    admission.ownership = {
      takeOver: (device, done) => branches.owners.handOver(device, undefined, done),
      catchUp: () => branches.catchUp(),
    };
    fleet.removing.on((member) => branches.owners.forget(member));
    return branches;
  },
} satisfies GatewayFeature;
