import type { Host } from '../../host/host.ts';
import type { Feature } from '../../node/feature.ts';
import { spaceCalls } from './calls.ts';
import { spaceGuest } from './guest.ts';
import { useSpace } from './orders.ts';
import { InformationSpace } from './space.ts';

/** `ctx.space`: items that the agents of one node share. */
export const space: Feature<{ readonly host: Host }> = {
  name: 'space',
  guest: spaceGuest,
  async open({ host }) {
    const self = new InformationSpace(host.components);
    await self.restore();
    host.extend({ calls: spaceCalls(self), exclusiveGrant: 'space' });
    const { profile } = host.services;
    return { orders: { space: (args, sender) => host.manage(async () => useSpace(self, profile, sender, args)) } };
  },
};
