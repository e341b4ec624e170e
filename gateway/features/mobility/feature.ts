import { addressOn, GATEWAY, MANAGER } from '../../../runtime/acl/address.ts';
import { mobility } from '../../../runtime/features/mobility/feature.ts';
import { isStep } from '../../../runtime/features/mobility/steps.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { deployFeature } from '../deploy/feature.ts';
import { locationsFeature } from '../locations/feature.ts';
import { labelFrom } from '../locations/location-registry.ts';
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
    const { deployer } = gateway.use(deployFeature);
    const coordinator = new MigrationCoordinator(node, fleet, deployer, registry);
    const { missing, moves, recovery } = coordinator;
    fleet.removing.on((member) => missing.addAllOn(member));
    fleet.removed.on((name) => moves.abandon(name));
    fleet.removed.on((name) => recovery.forget(name));
    fleet.turnedAway.on((name) => missing.giveUpAllOn(name));
    fleet.strayReported.on(({ name }, agent, status) =>
      recovery.noteStray(name, addressOn(name, agent), status && labelFrom(status)),
    );
    fleet.holdStray = (device, parcel) => recovery.hold(device, 'newer', parcel);
    deployer.resync.finished.on(({ name }, findings) => findings && recovery.ask(name));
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
