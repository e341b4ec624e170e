import type { Route } from '../../runtime/node/api.ts';
import { operatorRoutes } from '../../runtime/node/operator-routes.ts';
import type { Gateway } from '../gateway.ts';
import { adminRoutes } from './admin.ts';
import { agentRoutes } from './agents.ts';
import { alertRoutes } from './alerts.ts';
import { type Addresses, deviceRoutes } from './devices.ts';
import { formRoutes } from './forms.ts';
import { reportImportRoutes } from './report-import.ts';
import { reportRoutes } from './reports.ts';
import { rolloutRoutes } from './rollouts.ts';
import { spaceRoutes } from './space.ts';
import { streamRoutes } from './stream.ts';
import { telemetryRoutes } from './telemetry.ts';
import { traceRoutes } from './trace.ts';
import { travellerRoutes } from './travellers.ts';
import { unitRoutes } from './units.ts';

export const gatewayRoutes = (gateway: Gateway, addresses: Addresses): Route[] => [
  ...operatorRoutes(gateway.node),
  ...streamRoutes(gateway),
  ...deviceRoutes(gateway, addresses),
  ...agentRoutes(gateway),
  ...travellerRoutes(gateway),
  ...spaceRoutes(gateway),
  ...rolloutRoutes(gateway),
  ...reportRoutes(gateway.fieldOffice),
  ...reportImportRoutes(gateway.fieldOffice),
  ...alertRoutes(gateway.fieldOffice),
  ...telemetryRoutes(gateway.fieldOffice),
  ...unitRoutes(gateway.fieldOffice),
  ...formRoutes(gateway),
  ...traceRoutes(gateway),
  ...adminRoutes(gateway),
];
