import { GiB, KiB, MiB } from './units.ts';

export const PROFILE_NAMES = ['palm', 'pi', 'phone'] as const;
export type ProfileName = (typeof PROFILE_NAMES)[number];

/** What a class of node can afford. Sizes are in bytes. */
export interface Profile {
  readonly name: ProfileName;
  /** Heap for all awake agents together. */
  readonly heap: number;
  /** RAM for sleeping agents. Past it, they go to disk. */
  readonly sleepers: number;
  readonly storage: number;
  readonly bundle: number;
  readonly message: number;
  /** The rest are quotas for each agent. */
  readonly state: number;
  readonly mailbox: { readonly count: number; readonly bytes: number };
  readonly outbox: number;
  readonly timers: number;
}

export const PALM: Profile = {
  name: 'palm',
  heap: 256 * KiB,
  sleepers: 256 * KiB,
  storage: 8 * MiB,
  bundle: 32 * KiB,
  message: 4 * KiB,
  state: 64 * KiB,
  mailbox: { count: 256, bytes: 128 * KiB },
  outbox: 1 * MiB,
  timers: 64,
};

export const PI: Profile = {
  name: 'pi',
  heap: 32 * MiB,
  sleepers: 16 * MiB,
  storage: 1 * GiB,
  bundle: 4 * MiB,
  message: 1 * MiB,
  state: 4 * MiB,
  mailbox: { count: 4096, bytes: 8 * MiB },
  outbox: 16 * MiB,
  timers: 256,
};

/** A browser has no file to put sleepers in, and ends a page that takes much memory. */
export const PHONE: Profile = {
  name: 'phone',
  heap: 8 * MiB,
  sleepers: 8 * MiB,
  storage: 64 * MiB,
  bundle: 1 * MiB,
  message: 256 * KiB,
  state: 1 * MiB,
  mailbox: { count: 1024, bytes: 2 * MiB },
  outbox: 8 * MiB,
  timers: 256,
};

export const DEVICE_PROFILES = { palm: PALM, pi: PI, phone: PHONE } as const;

/** The largest message that a link carries to or from a node: an order with a bundle, or a report with a state. */
export const linkLimitOf = (profile: Profile): number => Math.max(profile.bundle, profile.state) + 16 * KiB;
