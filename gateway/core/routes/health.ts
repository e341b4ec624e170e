import type { Gateway } from '../gateway.ts';

/** It needs no token, so that a load balancer can ask, and so it tells nothing about the fleet. */
export const HEALTH_PATH = '/healthz';

export type Health = 'ok' | 'storage-failing' | 'cannot-lead';

export const healthOf = ({ node }: Gateway): Health => (node.services.journal.trouble ? 'storage-failing' : 'ok');
