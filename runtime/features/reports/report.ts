import type { Value } from '../../encoding/value.ts';
import type { Position, Severity } from '../../sdk/types.ts';

export type { Position, Severity };

/** Least severe first. */
export const SEVERITIES = ['low', 'medium', 'high', 'critical'] as const satisfies readonly Severity[];

/** What somebody saw, as `ctx.report` takes it. */
export interface Report {
  /** A word such as `flood`: up to 32 small letters of any script, digits, `-` and `_`. */
  readonly kind: string;
  readonly severity: Severity;
  /** Up to 200 characters. */
  readonly place?: string;
  readonly position?: Position;
  /** Milliseconds by `Date.now()`, kept to the second. The default is now. */
  readonly observedAt?: number;
  /** Up to 2,000 characters. */
  readonly notes?: string;
  /** Whatever else this kind of report has to say. */
  readonly details?: { readonly [name: string]: Value | undefined };
  /** The id of an earlier report by this agent, which this one replaces whole. */
  readonly corrects?: string;
}

/** A report on its way to the gateway. */
export interface Filing extends Report {
  readonly id: string;
  readonly observedAt: number;
  /** `observedAt` is by the clock of a device that had not learnt the time. */
  readonly isTimeGuessed: boolean;
}
