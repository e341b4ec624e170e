import type { Value } from '../encoding/value.ts';
import type { KernelContext } from './types.ts';

/** A bundle's code hands its agent to the global function of this name. Stored bundles rely on it. */
export const REGISTER = '__midge';

/** The name of a call from inside QuickJS to the host, of up to 32 characters. */
export type Syscall = string;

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

type Call<Result> = (name: Syscall, a?: unknown, b?: unknown, c?: unknown) => Result;

/** What the prelude offers to the engine and to add-ons. The engine reads its elements by position. */
export type Kernel = readonly [
  dispatch: (event: TurnEvent) => void,
  ctx: Omit<KernelContext, 'localTime'>,
  /** Makes a syscall, and returns its result or throws its error. */
  call: Call<never>,
  /** Makes a syscall that returns the id of a wait, and settles when the host resumes that wait. */
  awaiting: Call<Promise<never>>,
  waits: Record<number, Continuation>,
  finish: (task: number, result: unknown) => void,
  formatForLocale: (method: string, subject: unknown, other: unknown, locales: unknown, options: unknown) => unknown,
];

/** Members of `ctx`, or globals, that take heap only in the agents that use them. */
export interface AddOn<Members = object> {
  /** The keys of what `create` returns. */
  readonly names: readonly string[];
  /** Runs inside QuickJS, from its source text, so it may refer to nothing outside itself. */
  readonly create: (kernel: Kernel) => Members;
}

/** Plain data in an agent's definition, which the host reads when the bundle loads. */
export interface Declaration<Checked = unknown> {
  readonly key: string;
  readonly maxBytes: number;
  /** Throws to refuse the bundle. */
  check(value: Value): Checked;
}

/** What a feature adds inside QuickJS. */
export interface Guest<Members = object> {
  readonly ctx?: AddOn<Members>;
  /** The keys that it adds to an agent's definition. `midge build` refuses unknown ones. */
  readonly hooks?: readonly string[];
  readonly declares?: Declaration;
}

/** What a loaded bundle declares, if anything. */
export const declared = <Checked>(
  program: { readonly declarations: ReadonlyMap<string, unknown> },
  { key }: Declaration<Checked>,
): Checked | undefined => program.declarations.get(key) as Checked | undefined;
