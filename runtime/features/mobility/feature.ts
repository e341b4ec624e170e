import type { Feature } from '../../node/feature.ts';
import type { Node } from '../../node/node.ts';
import { mobilityGuest } from './guest.ts';
import { Mobility } from './mobility.ts';
import { DEFAULT_VISITORS } from './visitors.ts';

/** Lets agents move between nodes, and copy themselves. `visitors` limits those whose home is elsewhere. */
export const mobilityWith = (visitors = DEFAULT_VISITORS): Feature<Node, Mobility> => ({
  name: 'mobility',
  guest: mobilityGuest,
  open: (node) => new Mobility(node, visitors).restore(),
});

export const mobility = mobilityWith();
