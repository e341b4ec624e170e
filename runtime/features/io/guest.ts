import type { Guest } from '../../sdk/abi.ts';
import type { IoContext } from './sdk.ts';

export const ioGuest: Guest<IoContext> = {
  ctx: {
    names: ['io'],
    create: ([, , call, awaiting]) => ({
      io: {
        read: call.bind(undefined, 'read'),
        write: call.bind(undefined, 'write'),
        call: awaiting.bind(undefined, 'call'),
        names: call.bind(undefined, 'names'),
        unit: call.bind(undefined, 'unit'),
      },
    }),
  },
  hooks: ['inputs'],
};
