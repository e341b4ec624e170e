import type { Drivers } from './io/drivers.ts';
import { mobilityWith } from './mobility/feature.ts';
import type { VisitorPolicy } from './mobility/visitors.ts';
import { hostFeatures } from './solo.ts';

export interface FeatureSettings {
  readonly drivers?: Drivers;
  readonly visitors?: VisitorPolicy;
}

/** What every device and gateway has, in the order in which they open. */
export const nodeFeatures = ({ drivers, visitors }: FeatureSettings) =>
  [mobilityWith(visitors), ...hostFeatures(drivers)] as const;
