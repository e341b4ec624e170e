import type { Guest } from '../../sdk/abi.ts';
import type { ReportsContext } from './sdk.ts';

export const reportsGuest: Guest<ReportsContext> = {
  ctx: { names: ['report'], create: ([, , call]) => ({ report: call.bind(undefined, 'report') }) },
};
