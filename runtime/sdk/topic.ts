export type { Terms } from '../authoring/topic.ts';
