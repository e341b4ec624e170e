import type { Readers } from '../../../runtime/encoding/fields.ts';
import type { Value, ValueObject } from '../../../runtime/encoding/value.ts';

/** Where a configuration file's paths start. */
export interface Place {
  /** The file's own folder. */
  readonly folder: string;
  readonly sysfs: string;
}

/** What a driver is handed for one name. Once its port has been closed, the functions do nothing. */
export interface Wire extends Place {
  readonly name: string;
  /** An output's safe value, as `write` would get it. */
  readonly safe?: Value;
  /** Delivers a new value, for an input that is not polled. */
  sample(value: unknown): void;
  /** There is no good value, until the next `sample`. */
  fault(problem: string): void;
  /** Text has come that holds no value. If nothing better comes, the input's problem quotes it. */
  unusable(text: string): void;
  /** The port works, but the equipment behind it is offline. Samples do not count, and only the safe value is written. */
  offline(problem: string): void;
  /** It is back, or has restarted. An output is written again. */
  online(): void;
  /** The port is of no more use. It is closed and opened again, and an output is then written again. */
  lost(problem: string): void;
}

/** One open input, output or call. Each function may be asynchronous, and none is called twice at once. */
export interface Port {
  /** An input that has this is polled. */
  read?(signal: AbortSignal): unknown;
  write?(value: Value): unknown;
  call?(args: Value | undefined, signal: AbortSignal): unknown;
  close?(): unknown;
}

/** What a driver can do under one of `inputs`, `outputs` and `calls`. */
export interface Role<Settings = ValueObject> {
  readonly settings: Readers<Settings>;
  /** For the settings that every driver has, such as `unit`. */
  readonly defaults?: ValueObject;
  /** What an output can be given: `true` and `false`, or those and numbers from 0 to 1. The default is anything. */
  readonly takes?: 'switch' | 'fraction';
  /** Refuses settings that do not go together. */
  check?(settings: NoInfer<Settings>): void;
  open(settings: NoInfer<Settings>, wire: Wire): Port | Promise<Port>;
  /** Stands in for the hardware. Its values are as the agent sees them, after any scaling. */
  simulate?(settings: NoInfer<Settings>): Port;
}

export type Kind = 'input' | 'output' | 'call';
export type Driver = Partial<Record<Kind, Role>>;

/** Types a role's functions by its settings. */
export const role = <Settings>(definition: Role<Settings>): Role => definition as unknown as Role;
