import type { Guest } from '../../sdk/abi.ts';
import type { Space, SpaceContext } from './sdk.ts';

export const spaceGuest: Guest<SpaceContext> = {
  ctx: {
    names: ['space'],
    create: ([, , call]) => {
      const space: Partial<Space> = {};
      for (const name of ['put', 'get', 'take', 'list', 'watch', 'unwatch'] as const)
        space[name] = call.bind(undefined, `space.${name}`);
      return { space: space as Space };
    },
  },
  hooks: ['spaceChanged'],
};
