import { guestsOf } from '../node/feature.ts';
import { forms } from './forms/feature.ts';
import type { Drivers } from './io/drivers.ts';
import { io } from './io/feature.ts';
import { mobilityWith } from './mobility/feature.ts';
import { alone } from './mobility/requests.ts';
import type { VisitorPolicy } from './mobility/visitors.ts';
import { reports } from './reports/feature.ts';
import { space } from './space/feature.ts';

export interface FeatureSettings {
  readonly drivers?: Drivers;
  readonly visitors?: VisitorPolicy;
}

/** These need only a host, so they also run under `midge run` and `testAgent`. They open in this order. */
const hostFeatures = ({ drivers }: FeatureSettings) => [space, io(drivers), reports, forms] as const;

/** What every device and gateway has. */
export const nodeFeatures = (settings: FeatureSettings) =>
  [mobilityWith(settings.visitors), ...hostFeatures(settings)] as const;

/** What a node with one agent and no link has. */
export const soloFeatures = (settings: FeatureSettings) => [alone, ...hostFeatures(settings)] as const;

/** The features' code for inside QuickJS, by which `midge build` checks an agent. */
export const GUESTS = guestsOf(nodeFeatures({}));
