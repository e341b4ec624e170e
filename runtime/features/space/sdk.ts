import type { Value } from '../../encoding/value.ts';

/** Address patterns, with `*` for any text, or `local`. An item's owner and the node's operators need not be listed. */
export interface Access {
  readonly read?: readonly string[];
  /** Those who may change and take it, and so read it too. */
  readonly write?: readonly string[];
}

export interface Item<Content = Value> {
  readonly key: string;
  readonly value: Content;
  /** Who first put it. */
  readonly owner: string;
}

export interface SpaceChange {
  readonly key: string;
  /** With `many`, `key` is the watched prefix: changes came faster than the agent took them, so it must list again. */
  readonly change: 'put' | 'taken' | 'many';
}

/** The items on the node where the agent is. Changes are part of the turn, and others see them once it commits. */
export interface Space {
  /** Without `access`, an item keeps the list that it has, and a new one is private. */
  put(key: string, value: unknown, access?: Access): void;
  get<Content = Value>(key: string): Content | undefined;
  /** Removes an item and returns its value. Of any number who try, one gets it. */
  take<Content = Value>(key: string): Content | undefined;
  /** A page of the items that the agent may read, in order of key. Go on `after` its last key until one is empty. */
  list<Content = Value>(prefix: string, options?: { after?: string; limit?: number }): Item<Content>[];
  /** Has `spaceChanged` run for others' changes under a prefix, until `unwatch` or until the agent leaves. */
  watch(prefix: string): void;
  unwatch(prefix: string): void;
}

export interface SpaceContext {
  /** Needs the `space` grant. */
  readonly space: Space;
}

export interface SpaceHooks<Ctx> {
  /** Runs after another has changed an item under a prefix that `ctx.space.watch` named. */
  spaceChanged?: (ctx: Ctx, input: SpaceChange) => unknown;
}
