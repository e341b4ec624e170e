import { hostFeatures } from './host-features.ts';
import type { Drivers } from './io/drivers.ts';
import { mobilityWith } from './mobility/feature.ts';
import type { VisitorPolicy } from './mobility/visitors.ts';

export interface FeatureSettings {
  readonly drivers?: Drivers;
  readonly visitors?: VisitorPolicy;
}

/** What every device and gateway has, in the order in which they open. */
export const nodeFeatures = ({ drivers, visitors }: FeatureSettings) =>
  [mobilityWith(visitors), ...hostFeatures(drivers)] as const;
