import { agentsFeature } from './agents/feature.ts';
import { alertsFeature } from './alerts/feature.ts';
import { backupFeature } from './backup/feature.ts';
import { type BridgeOptions, bridgeFeature } from './bridge/feature.ts';
import { clusterFeature } from './cluster/feature.ts';
import { deployFeature } from './deploy/feature.ts';
import { directoryFeature } from './directory/feature.ts';
import { fipaPlatformFeature } from './fipa-platform/feature.ts';
import { formsFeature } from './forms/feature.ts';
import { type InboxOptions, inboxFeature } from './inbox/feature.ts';
import { locationsFeature } from './locations/feature.ts';
import { type MapOptions, mapsFeature } from './maps/feature.ts';
import { metricsFeature } from './metrics/feature.ts';
import { mobilityFeature } from './mobility/feature.ts';
import { type PhoneOptions, phonesFeature } from './phones/feature.ts';
import { type ReportOptions, reportsFeature } from './reports/feature.ts';
import { spaceFeature } from './space/feature.ts';
import { type TelemetryOptions, telemetryFeature } from './telemetry/feature.ts';
import { traceFeature } from './trace/feature.ts';
import { unitsFeature } from './units/feature.ts';
import { type WebhookOptions, webhookFeature } from './webhook/feature.ts';

/** Features open and start in this order, and close in reverse. Each may use those before it. */
export const FEATURES = [
  // First, so that a mistake in its files shows before anything else is done.
  mapsFeature,
  traceFeature,
  // Before the features that publish.
  webhookFeature,
  // Before alerts, telemetry and reports: a status update is one whatever its ontology.
  unitsFeature,
  // Before the features that may raise one as they open.
  alertsFeature,
  locationsFeature,
  deployFeature,
  // Before the features that send to agents as they open.
  mobilityFeature,
  agentsFeature,
  spaceFeature,
  telemetryFeature,
  reportsFeature,
  formsFeature,
  inboxFeature,
  backupFeature,
  fipaPlatformFeature,
  bridgeFeature,
  // After the bridge, which says who the peers are.
  directoryFeature,
  // It starts by taking in what other gateways have stored, which may be for any feature above.
  clusterFeature,
  phonesFeature,
  metricsFeature,
] as const;

export type FeatureOptions = MapOptions &
  WebhookOptions &
  TelemetryOptions &
  ReportOptions &
  InboxOptions &
  BridgeOptions &
  PhoneOptions;
