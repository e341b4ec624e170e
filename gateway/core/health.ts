import type { Gateway } from './gateway.ts';

/** For load balancers. It needs no token, so it reveals nothing about the fleet. */
export const HEALTH_PATH = '/healthz';

export type Health = 'ok' | 'storage-failing' | 'cannot-lead';

export const healthOf = ({ node }: Gateway): Health => (node.services.journal.trouble ? 'storage-failing' : 'ok');
