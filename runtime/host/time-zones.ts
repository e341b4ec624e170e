export * from '../engine/time-zones.ts';
