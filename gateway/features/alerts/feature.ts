import { takeFromField } from '../../core/field-messages.ts';
import type { Gateway, GatewayFeature } from '../../core/gateway.ts';
import { Alerts, isAlert } from './alerts.ts';
import { alertRoutes } from './routes.ts';
import { Silences } from './silences.ts';

/** Keeps alerts until they are acknowledged, and raises one for a device that has gone silent. */
export const alertsFeature = {
  name: 'alerts',
  async open(gateway: Gateway) {
    const { node, fleet } = gateway;
    const alerts = new Alerts(node.services, gateway.published);
    await alerts.restore();
    takeFromField(gateway, isAlert, ({ content, sender }) => alerts.raise(content, sender));
    const silences = new Silences(node, alerts);
    for (const member of fleet.members) silences.review(member);
    fleet.changed.on((member) => silences.review(member));
    fleet.removing.on((member) => silences.forget(member));
    return { alerts, routes: () => alertRoutes(node, alerts), close: () => silences.close() };
  },
} satisfies GatewayFeature;
