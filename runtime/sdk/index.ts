export * from '../authoring/index.ts';
