import { mobility } from './mobility/feature.ts';

/** What every node has, in the order in which it opens. */
export const NODE_FEATURES = [mobility] as const;
