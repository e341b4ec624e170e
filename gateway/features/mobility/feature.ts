import * as v from 'valibot';
import { GATEWAY, MANAGER } from '../../../runtime/acl/address.ts';
import { mobility } from '../../../runtime/features/mobility/feature.ts';
import { isStep, NodeStep } from '../../../runtime/features/mobility/steps.ts';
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
    const { deployer } = gateway.use(deployFeature);
    const coordinator = new MigrationCoordinator(node, fleet, deployer, registry);
    router.addResolver('forward', coordinator.resolve);
    router.addHandler(MANAGER, ({ message }) => message.inReplyTo === undefined && coordinator.answer(message));
    router.addControlHandler((message, from) => {
      if (!isStep(message) || !fleet.has(from)) return false;
      const step = v.safeParse(NodeStep, message.content, { abortEarly: true });
      if (step.success) coordinator.hear(from, step.output);
      else node.notice(`dropped a message about a move from ${from}, which cannot be read.`);
      return true;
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
