import type { PointStatus } from '../../runtime/features/io/drivers.ts';
import type { ItemDetails } from '../../runtime/features/space/orders.ts';
import type { SavedState } from '../../runtime/host/saved-states.ts';
import type { AgentDetails, AgentStatus } from '../../runtime/host/status.ts';
import type { Method, Route } from '../../runtime/node/api/route.ts';
import type { Download } from '../core/api/download.ts';
import type { Located } from '../core/api/located.ts';
import type { Outcome } from '../core/devices/orders.ts';
import type { Preview } from '../features/deploy/preview.ts';
import type { GatewayRoute } from '../routes.ts';

/* The client's types, derived from the routes. calls.check.ts shows what they accept and refuse. */

export interface CallType {
  readonly input: unknown;
  readonly result: unknown;
}

/** An API's calls by method and path. Those that return a file are under `download`. */
export type Api = { readonly [Kind in Method | 'download']: Record<string, CallType> };

export type ApiOf<Routes extends Route> = {
  readonly [Kind in Method | 'download']: {
    readonly [Each in Routes as Kind extends KindOf<Each> ? PathOf<Each> : never]: {
      readonly input: InputOf<Each>;
      readonly result: ResultOf<Each>;
    };
  };
};

export type GatewayApi = ApiOf<GatewayRoute>;

/** The fields that one of the gateway's calls takes. */
export type Input<Kind extends keyof Api, Path extends keyof GatewayApi[Kind]> = FieldsOf<GatewayApi[Kind][Path]>;

/** What one of the gateway's calls returns. */
export type Result<M extends Method, Path extends keyof GatewayApi[M]> = ResultFor<GatewayApi[M][Path], object>;

/**
 * A call's arguments after its path: the fields, which can be left out if none is required, and then `Rest`.
 * `Given` is inferred so that an unknown field is refused in a variable or a spread too, not only in a literal.
 */
export type Arguments<Call, Given, Rest extends unknown[] = []> =
  | [fields: Given & Exactly<FieldsOf<Call>, Given>, ...Rest]
  | (Record<never, never> extends FieldsOf<Call> ? [] : never);

type FieldsOf<Call> = Call extends CallType ? Call['input'] : never;
type Exactly<Fields, Given> = Fields & { readonly [Name in Exclude<keyof Given, keyof Fields>]: never };

/** A call with `dryRun: true as const` returns a preview, and one without `dryRun` returns what it has begun. */
export type ResultFor<Call, Given> = Call extends CallType
  ? 'dryRun' extends keyof Call['input']
    ? Given extends { readonly dryRun: true }
      ? Extract<Call['result'], Preview>
      : 'dryRun' extends keyof Given
        ? Call['result']
        : Exclude<Call['result'], Preview>
    : Call['result']
  : never;

/** A value after `stringifyJson` and `JSON.parse`. */
export type Json<T> = unknown extends T
  ? unknown
  : T extends Uint8Array
    ? { readonly $bytes: string }
    : T extends readonly (infer Item)[]
      ? number extends T['length']
        ? T extends unknown[]
          ? JsonItem<Item>[]
          : readonly JsonItem<Item>[]
        : { [Index in keyof T]: JsonItem<T[Index]> }
      : T extends object
        ? JsonObject<T>
        : T;

/** Keeps a type that JSON does not change, so that editors and errors show its name. */
type Received<T> = T extends Json<T> ? (Json<T> extends T ? T : Json<T>) : Json<T>;

type JsonItem<T> = T extends undefined ? null : Json<T>;

/** A field that may be undefined may be absent. */
type JsonObject<T> = string extends keyof T
  ? { readonly [Name in keyof T]: Json<T[Name]> }
  : { readonly [Name in keyof T as undefined extends T[Name] ? never : Name]: Json<T[Name]> } & {
      readonly [Name in keyof T as undefined extends T[Name] ? Name : never]?: Json<T[Name]>;
    };

/** These routes pass on what a node answered, which the gateway does not check and so does not describe. */
export interface NodeAnswers {
  'nodes/:node/agents/:name': Outcome<AgentDetails>;
  'nodes/:node/agents/:name/start': Outcome<AgentStatus>;
  'nodes/:node/agents/:name/stop': Outcome<AgentStatus>;
  'nodes/:node/agents/:name/state': Outcome<SavedState>;
  'nodes/:node/io': PointStatus[];
  'nodes/:node/space': Outcome<ItemDetails[]>;
  'nodes/:node/space/item': Outcome<ItemDetails>;
}

type Returned<Each extends Route> = Awaited<ReturnType<Each['handle']>>;

/** A list that is typed as `Route[]` has lost its paths, and adds no call. */
type PathOf<Each extends Route> = Each['path'] extends infer Path
  ? Path extends `/v1/${infer Rest}`
    ? Rest
    : never
  : never;

/** A redirect is no call: a browser would follow it, and the command would not. */
type KindOf<Each extends Route> =
  Returned<Each> extends Download<infer MediaType>
    ? 'download' | (MediaType extends `${string}+json` ? 'GET' : never)
    : Returned<Each> extends Located<307, unknown>
      ? never
      : Each['method'];

type ResultOf<Each extends Route> =
  PathOf<Each> extends keyof NodeAnswers
    ? Received<NodeAnswers[PathOf<Each>]>
    : Returned<Each> extends Download
      ? unknown
      : Received<Returned<Each> extends Located<201, infer Body> ? Body : Returned<Each>>;

type InputOf<Each extends Route> =
  Each extends Route<infer M, string, infer Fields>
    ? { readonly [Name in keyof Fields]: Field<M, Fields[Name]> }
    : never;

/** A query spells a boolean as text. */
type Field<M, T> = T extends (infer Item)[]
  ? readonly Item[]
  : T | (M extends 'POST' ? never : T extends 'true' ? true : T extends 'false' ? false : never);
