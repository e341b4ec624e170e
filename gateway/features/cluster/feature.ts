import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { Branches } from './branches.ts';

/** Takes in what other gateways have stored. A lone gateway needs it too, if restored from a cluster's backup. */
export const clusterFeature = {
  name: 'cluster',
  async open(gateway: Gateway) {
    const branches = new Branches(gateway);
    await branches.owners.byDevice.restore();
    gateway.admission.takeOver = (device, done) => branches.owners.handOver(device, undefined, done);
    gateway.admission.catchUp = () => branches.catchUp();
    gateway.fleet.removing.on(({ record: { key } }) => key !== undefined && branches.owners.byDevice.delete(key));
    return branches;
  },
} satisfies GatewayFeature;
