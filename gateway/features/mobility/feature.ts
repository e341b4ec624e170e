import { GATEWAY, MANAGER } from '../../../runtime/acl/address.ts';
import { mobility } from '../../../runtime/features/mobility/feature.ts';
import { isStep } from '../../../runtime/features/mobility/steps.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { deployFeature } from '../deploy/feature.ts';
import { locationsFeature } from '../locations/feature.ts';
import { MigrationCoordinator } from './coordinator.ts';
import { serveAgentUrls } from './http.ts';
import { travellerRoutes } from './routes.ts';

/** Decides the moves of agents between nodes, and routes their mail to where they are. */
export const mobilityFeature = {
  name: 'mobility',
  async open(gateway: Gateway) {
    const { node, fleet } = gateway;
    const { router } = node;
    const { registry } = gateway.use(locationsFeature);
    const coordinator = new MigrationCoordinator(node, fleet, gateway.use(deployFeature).deployer, registry);
    fleet.removing.on((member) => coordinator.onRemoving(member));
    fleet.removed.on((name) => coordinator.onRemoved(name));
    fleet.turnedAway.on((name) => coordinator.onTurnedAway(name));
    fleet.strayReported.on(({ name }, agent, status) => coordinator.onStrayReport(name, agent, status));
    fleet.holdStray = (device, parcel) => coordinator.census.hold(device, 'newer', parcel);
    coordinator.deployer.resync.finished.on(({ name }, findings) => findings && coordinator.census.take(name));
    router.addResolver('forward', coordinator.resolve);
    router.addHandler(MANAGER, ({ message }) => message.inReplyTo === undefined && coordinator.answer(message));
    router.addControlHandler((message, from) => {
      const isTaken = isStep(message) && fleet.has(from);
      if (isTaken) coordinator.read(from, message.content);
      return isTaken;
    });
    // The gateway's own node reaches the coordinator by a call, so no lane is ever busy.
    node.features.use(mobility).connect({
      tell: (step) => coordinator.hear(GATEWAY, step),
      busyLanes: () => [],
      taken: () => [],
      isAbroad: (address) => registry.isAbroad(address),
    });
    await coordinator.restore();
    return {
      coordinator,
      routes: () => travellerRoutes(coordinator),
      serve: serveAgentUrls,
      close: () => coordinator.close(),
    };
  },
} satisfies GatewayFeature;
