import type { Feature } from '../../node/feature.ts';
import type { Node } from '../../node/node.ts';
import { Mobility } from './mobility.ts';

/** Lets agents move between nodes, and copy themselves. */
export const mobility: Feature<Node, Mobility> = {
  name: 'mobility',
  async open(node) {
    const self = new Mobility(node);
    await self.restore();
    return self;
  },
};
