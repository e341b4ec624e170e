import { DAY, MINUTE } from '../base/units.ts';
import type { Bundle } from '../bundle/bundle.ts';
import { fingerprintOf } from '../bundle/signed.ts';
import type { ValueObject } from '../encoding/value.ts';
import type { StoredTimer } from './timers.ts';

/** What is stored about how an agent is deployed. */
export type Deployment = {
  readonly app: string;
  readonly version: string;
  readonly bundle: string;
  /** The fingerprint of the key that signed the bundle. */
  readonly publisher: string;
  /** The bundle's number if `midge dev` built it, or else 0. */
  readonly draft: number;
  /** From the manifest, and kept here so that mail is screened while the agent is stopped. */
  readonly accept: readonly string[];
  /** Overrides for the bundle's own `config`. */
  readonly config: ValueObject;
  /** It never sleeps. */
  readonly pinned: boolean;
  /** An operator has stopped it. */
  readonly stopped: boolean;
  /** It has been swapped out: its bundle is gone, and all else is kept for its return. */
  readonly parked: boolean;
  /** An id from the gateway, by which it recognises the install that it ordered. */
  readonly tag: string;
  readonly probation: Probation | null;
  readonly setback: Setback | null;
};

export type Probation = {
  /** Milliseconds of running that are still to go. */
  readonly left: number;
  /** The last good deployment, if there is one. Its bundle stays stored. */
  readonly fallback: Deployment | null;
  /** The fallback's timers that later versions had no handler for. */
  readonly timers: readonly StoredTimer[];
};

/** The latest deployment that failed its probation. */
export type Setback = { readonly version: string; readonly tag: string; readonly reason: string };

export interface InstallOptions {
  /** The agent's name. The default is the app's. */
  readonly name?: string;
  /** Overrides for the bundle's `config`. If left out, those of the running agent stay. */
  readonly config?: ValueObject;
  readonly pinned?: boolean;
  readonly tag?: string;
  /** In milliseconds. The default is none. */
  readonly probation?: number;
  /** An agent to park, in the same step, to make room. */
  readonly swapOut?: string;
  /** A signed order that allows an older version. */
  readonly rollback?: Uint8Array;
}

export const DEFAULT_PROBATION = MINUTE;
export const LONGEST_PROBATION = DAY;

/**
 * An agent's `problem` and a setback's `reason` are plain text on the wire, from nodes of every release. So the gateway
 * can recognise a lost bundle, which it then sends again, only by these words or by those of a failed signature check.
 */
export const LOST_BUNDLE = 'its stored bundle is missing or replaced';
/** Anchored, since an agent's own error may quote these words. */
const LOST = new RegExp(`^(it did not start: )?(${LOST_BUNDLE}|the bundle is altered or damaged)`);
export const tellsOfLostBundle = (text: string | null | undefined): boolean => LOST.test(text ?? '');

const NO_CONFIG: ValueObject = {};

export function deploymentOf(
  bundle: Omit<Bundle, 'bytes' | 'code'>,
  options: InstallOptions,
  old: Deployment | undefined,
): Deployment {
  const { id, manifest, publisher, draft } = bundle;
  return {
    app: manifest.name,
    version: manifest.version,
    bundle: id,
    publisher: fingerprintOf(publisher),
    draft: draft?.number ?? 0,
    accept: manifest.accept,
    config: options.config ?? old?.config ?? NO_CONFIG,
    pinned: options.pinned ?? old?.pinned ?? false,
    stopped: old?.stopped ?? false,
    parked: false,
    tag: options.tag ?? '',
    probation: null,
    setback: null,
  };
}

/** Whether the two run the same code in the same way. */
export function runsTheSame(a: Deployment, b: Deployment): boolean {
  const settingsOf = ({ bundle, config, pinned, parked }: Deployment): string =>
    JSON.stringify([bundle, config, pinned, parked]);
  return settingsOf(a) === settingsOf(b);
}

/** The stored bundles that a deployment needs. */
export function bundlesOf({ bundle, parked, probation }: Deployment): string[] {
  return [...(parked ? [] : [bundle]), ...(probation?.fallback ? [probation.fallback.bundle] : [])];
}
