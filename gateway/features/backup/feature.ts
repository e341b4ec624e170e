import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { alertsFeature } from '../alerts/feature.ts';
import { deployFeature } from '../deploy/feature.ts';
import { mobilityFeature } from '../mobility/feature.ts';
import { Restoration } from './restoration.ts';
import { backupRoutes } from './routes.ts';

/** Gives backups, and brings a gateway that was restored from one back into step with its fleet. */
export const backupFeature = {
  name: 'backup',
  async open(gateway: Gateway) {
    const { deployer } = gateway.use(deployFeature);
    const { recovery } = gateway.use(mobilityFeature).coordinator;
    const restoration = new Restoration(gateway, deployer, recovery, gateway.use(alertsFeature).alerts);
    await restoration.restore();
    gateway.fleet.foundStale.on((member) => restoration.suspect(member));
    deployer.resync.finished.on(({ name }, findings) => findings && restoration.applyFindings(name, findings));
    return { routes: () => backupRoutes(gateway, restoration, deployer) };
  },
} satisfies GatewayFeature;
