import type { Host } from './host.ts';

export type HostComponents = Host['components'];
