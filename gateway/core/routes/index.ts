import { operatorRoutes } from '../../../runtime/node/operator-routes.ts';
import { alertRoutes } from '../../features/alerts/routes.ts';
import { rolloutRoutes } from '../../features/deploy/routes.ts';
import { travellerRoutes } from '../../features/mobility/routes.ts';
import { formRoutes } from '../../features/reports/form-routes.ts';
import { reportImportRoutes } from '../../features/reports/import-routes.ts';
import { reportRoutes } from '../../features/reports/routes.ts';
import { spaceRoutes } from '../../features/space/routes.ts';
import { telemetryRoutes } from '../../features/telemetry/routes.ts';
import { traceRoutes } from '../../features/trace/routes.ts';
import { unitRoutes } from '../../features/units/routes.ts';
import type { Gateway } from '../gateway.ts';
import { adminRoutes } from './admin.ts';
import { agentRoutes } from './agents.ts';
import { type Addresses, deviceRoutes } from './devices.ts';
import { streamRoutes } from './stream.ts';

export const gatewayRoutes = (gateway: Gateway, addresses: Addresses) => [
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
