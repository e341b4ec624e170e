import type { Guest } from '../../sdk/abi.ts';
import type { Travel } from './sdk.ts';

export const mobilityGuest: Guest<Travel> = {
  ctx: {
    names: ['moveTo', 'clone', 'spawn', 'dispose', 'here', 'neighbours'],
    create: ([, , call, awaiting]) => ({
      moveTo: call.bind(undefined, 'moveTo'),
      clone: call.bind(undefined, 'clone'),
      spawn: call.bind(undefined, 'spawn'),
      dispose: call.bind(undefined, 'dispose'),
      here: call.bind(undefined, 'here'),
      neighbours: awaiting.bind(undefined, 'neighbours'),
    }),
  },
  hooks: ['arrive', 'moveFailed'],
};
