import type { Host } from '../../host/host.ts';
import type { Feature } from '../../node/feature.ts';
import { spaceCalls } from './calls.ts';
import { InformationSpace } from './space.ts';

/** `ctx.space`: items that the agents of one node share. */
export const space: Feature<{ readonly host: Host }, InformationSpace> = {
  name: 'space',
  async open({ host }) {
    const self = new InformationSpace(host.components);
    await self.restore();
    host.extend({ calls: spaceCalls(self), exclusiveGrant: 'space' });
    return self;
  },
};
