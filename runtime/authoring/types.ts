import type { FormsHooks } from '../features/forms/sdk.ts';
import type { IoContext, IoHooks } from '../features/io/sdk.ts';
import type { MobilityHooks, Travel } from '../features/mobility/sdk.ts';
import type { ReportsContext } from '../features/reports/sdk.ts';
import type { SpaceContext, SpaceHooks } from '../features/space/sdk.ts';
import type { Forms } from '../sdk/forms.ts';
import type { KernelAgent, KernelContext, Value } from '../sdk/types.ts';

export type { Io, Reading } from '../features/io/sdk.ts';
export type { Arrival, MoveFailure, MoveOptions, Travel } from '../features/mobility/sdk.ts';
export type { Report } from '../features/reports/report.ts';
export type { Access, Item, Space, SpaceChange } from '../features/space/sdk.ts';
export type * from '../sdk/forms.ts';
export type {
  Answerable,
  LocalTime,
  Message,
  Outgoing,
  Performative,
  Position,
  Priority,
  Provider,
  RequestOptions,
  Search,
  Service,
  Severity,
  StartReason,
  StopReason,
  Tick,
  Value,
  Weekday,
} from '../sdk/types.ts';

/** What every handler gets as `ctx`. */
export interface Context<State = unknown, Config = Record<string, Value>>
  extends KernelContext<State, Config>,
    IoContext,
    ReportsContext,
    SpaceContext,
    Travel {}

interface Definition<State, Config, All extends Forms, Ctx>
  extends KernelAgent<State, Config, Ctx>,
    FormsHooks<Ctx, All>,
    IoHooks<Ctx>,
    MobilityHooks<Ctx>,
    SpaceHooks<Ctx> {}

/** What `defineAgent` takes. */
export interface Agent<State, Config = Record<string, Value>, All extends Forms = Forms>
  extends Definition<State, Config, All, Context<NoInfer<State>, NoInfer<Config>>> {}
