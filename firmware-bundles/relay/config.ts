import type { Context } from 'midge-agents';
import { checkWindow, type Window } from './schedule.ts';

export type Config = {
  schedule: Window[];
  zone: string;
  /** Groups of relays of which only one may be on, such as a motor's two directions. */
  exclusive: string[][];
  /** Milliseconds between one of a group going off and another coming on. */
  pause: number;
  /** For a relay, an input that must be `true` while it is on. */
  interlocks: Record<string, string>;
};

type Configured = Pick<Context<unknown, Config>, 'config' | 'io' | 'localTime'>;

/** The name may be left out on a device that has one relay. */
export function relayNamed({ io }: Configured, name: unknown): string {
  const relays = io.names('write');
  const relay = name === undefined && relays.length === 1 ? relays[0] : relays.find((known) => known === name);
  if (relay) return relay;
  throw new Error(`"relay" must be one of ${relays.join(', ')}${name === undefined ? '' : `, not "${name}"`}.`);
}

/** A mistyped interlock would otherwise protect nothing. */
export function checkConfig(ctx: Configured): void {
  const { schedule, zone, exclusive, pause, interlocks, ...unknown } = ctx.config;
  const need = (holds: boolean, problem: string): void => {
    if (!holds) throw new Error(problem);
  };
  need(ctx.io.names('write').length > 0, 'this device has no output whose name starts with "relay".');
  need(Object.keys(unknown).length === 0, `config has no setting "${Object.keys(unknown)[0]}".`);
  need(typeof pause === 'number' && pause >= 0 && pause <= 10_000, 'config.pause must be up to 10000 milliseconds.');
  need(Array.isArray(schedule), 'config.schedule must be a list.');
  need(Array.isArray(exclusive) && exclusive.every(Array.isArray), 'config.exclusive must be a list of lists.');
  need(interlocks?.constructor === Object, 'config.interlocks must be an object.');
  ctx.localTime(zone);
  schedule.forEach(checkWindow);
  for (const name of [...exclusive.flat(), ...Object.keys(interlocks), ...schedule.map(({ relay }) => relay)])
    relayNamed(ctx, name);
  for (const input of Object.values(interlocks))
    need(ctx.io.names('read').includes(input), `this device has no input "${input}" that starts with "interlock".`);
}
