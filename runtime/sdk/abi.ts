import type { Value } from '../encoding/value.ts';
import type { Space } from './space.ts';
import type { Context } from './types.ts';

/** A bundle's code hands its agent to the global function of this name. Stored bundles rely on it. */
export const REGISTER = '__midge';

export const USES_LOCAL_TIME = /[.{,]\s*localTime\b/;

/** What a bundle may ask of a node. It rises whenever a release adds to that, so that an older node refuses the bundle. */
export const LATEST_RUNTIME = 2;

/** The oldest runtime that can run this code, so that a bundle which asks for nothing new suits older nodes too. */
export const runtimeNeededBy = (code: string): number =>
  USES_LOCAL_TIME.test(code) || /\bio\.unit\(/.test(code) ? 2 : 1;

/** What code inside QuickJS can ask of the host. */
export type Syscall =
  | 'define'
  | 'done'
  | 'fail'
  | 'send'
  | 'reply'
  | 'request'
  | 'report'
  | 'sleep'
  | 'wake'
  | 'after'
  | 'every'
  | 'at'
  | 'cancel'
  | 'read'
  | 'write'
  | 'call'
  | 'names'
  | 'unit'
  | 'moveTo'
  | 'clone'
  | 'spawn'
  | 'dispose'
  | 'neighbours'
  | 'here'
  | `space.${keyof Space}`
  | 'time'
  | 'localTime'
  | 'locale'
  | 'log'
  | 'random'
  | 'encode'
  | 'decode';

/** A syscall's result in a list of one, or an error for the caller to throw. */
export type Answer = readonly [Value | undefined] | Problem | undefined;
export type Problem = { readonly code: string; readonly message: string };

/** What the host can make an agent do. Each begins a turn. */
export type TurnEvent =
  | readonly ['restore', self: string, config: Value, state?: Value, upgradedFrom?: string]
  | readonly ['action', task: number, name: string, message: unknown]
  | readonly ['hook' | 'on' | 'timers' | 'inputs', task: number, name: string, input: unknown]
  | readonly ['resume', wait: number, result?: unknown, problem?: Problem]
  | readonly ['forget', waits: readonly number[]];

/** The names that an agent defines, so that the host can route without running it. */
export type Outline = { readonly [Group in 'hook' | 'action' | 'on' | 'timers' | 'inputs']: readonly string[] };

export type Continuation = (result: unknown, error?: Error) => void;

/** What the prelude offers to the engine and to the optional globals. The engine reads the first two by position. */
export type Kernel = readonly [
  dispatch: (event: TurnEvent) => void,
  ctx: Context,
  call: (name: Syscall, a?: unknown, b?: unknown, c?: unknown) => unknown,
  waits: Record<number, Continuation>,
  finish: (task: number, result: unknown) => void,
];
