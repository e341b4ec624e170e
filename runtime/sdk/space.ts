export type * from '../features/space/sdk.ts';
