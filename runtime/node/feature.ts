import type { Guest } from '../sdk/abi.ts';
import type { Route } from './api/route.ts';
import type { Orders } from './manager/orders.ts';

/** A capability that plugs into a base: a node, or the gateway. Each is exported by its folder's `feature.ts`. */
export interface Feature<Base, Self extends FeatureParts = FeatureParts> {
  readonly name: string;
  /** What it adds to `ctx` and to the hooks, inside QuickJS. */
  readonly guest?: Guest;
  /** Builds the feature and reads its stored data. No agent runs yet, and the features before it in the list are open. */
  open(base: Base): Self | Promise<Self>;
}

/** What an open feature adds. `object &` lets a feature that adds none of these have any shape. */
export type FeatureParts = object & {
  /** What it adds to `node@NAME`, by action. An order replaces any earlier one of that name. */
  readonly orders?: Orders;
  /** Its part of the HTTP API. */
  routes?(): readonly Route[];
  /** Runs once every feature is open and the agents are up. */
  start?(): void | Promise<void>;
  close?(): void | Promise<void>;
};

export const guestsOf = (list: readonly { readonly guest?: Guest }[]): Guest[] =>
  list.flatMap(({ guest }) => guest ?? []);

/** The open features of one base. They open and start in the order given, and close in reverse. */
export class Features<Base> {
  readonly #open = new Map<string, FeatureParts>();

  get all(): FeatureParts[] {
    return [...this.#open.values()];
  }

  async open(base: Base, list: readonly Feature<Base>[]): Promise<void> {
    for (const feature of list) this.#open.set(feature.name, await feature.open(base));
  }

  /** For a feature that the caller can do without. */
  find<Self extends FeatureParts>(feature: Feature<Base, Self>): Self | undefined {
    return this.#open.get(feature.name) as Self | undefined;
  }

  use<Self extends FeatureParts>(feature: Feature<Base, Self>): Self {
    const self = this.find(feature);
    if (!self) throw new Error(`the feature "${feature.name}" is not open. List it before the features that use it.`);
    return self;
  }

  async start(): Promise<void> {
    for (const parts of this.all) await parts.start?.();
  }

  /** Closes them all even if one throws, and then throws the first error. */
  async close(): Promise<void> {
    const errors: unknown[] = [];
    for (const parts of this.all.reverse()) {
      try {
        // Features that close at once do so in one tick, so that no timer or commit runs between them.
        const closing = parts.close?.();
        if (closing) await closing;
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors[0];
  }
}
