export type { NodeLog } from '../../features/agents/log-routes.ts';
