import { MidgeError, messageOf, quote, refuse } from '../../base/errors.ts';
import { encodeCbor } from '../../encoding/cbor.ts';
import type { Value } from '../../encoding/value.ts';
import type { Arguments } from '../../engine/arguments.ts';
import type { Agent, Wait } from '../../host/agent.ts';
import type { HostCore } from '../../host/core.ts';
import type { CallHandler } from '../../host/extension.ts';
import { hasGrant, ungranted } from '../../host/grants.ts';
import { readShort } from '../../host/syscalls.ts';
import type { AgentTurn } from '../../host/turn.ts';
import type { Drivers, IoUse } from './drivers.ts';
import { grantedNames } from './grants.ts';
import type { Outputs } from './outputs.ts';

const MAX_CALL_BYTES = 65_536;

/** The host's side of `ctx.io`. */
export function ioCalls(core: HostCore, drivers: Drivers | undefined, outputs: Outputs): Record<string, CallHandler> {
  /** The first argument, if it names something that the agent may use and the node has. */
  function pointIn({ context }: AgentTurn, args: Arguments, use: IoUse): string {
    const name = readShort(args, 0);
    if (typeof name !== 'string' || !hasGrant(context.app.manifest, `io:${use}:`, name))
      throw ungranted(context, `${use} ${quote(name)}`, `io:${use}:${name}`);
    if (drivers?.has(use, name)) return name;
    throw new MidgeError('io-error', `this node cannot ${use} ${quote(name)}.`);
  }

  /** The driver is called only once the turn is on disk, so that no restart can call it again. */
  function callDriver(agent: Agent, wait: Wait, name: string, input: Value | undefined): void {
    const { journal, clock } = core.services;
    const askedAt = clock.monotonic();
    journal.afterCommit(() =>
      drivers?.call(name, input, clock.monotonic() - askedAt).then(
        (result) => core.tasks.resume(agent, wait, result),
        (error) => {
          const code = error instanceof MidgeError ? error.code : 'io-error';
          core.tasks.resume(agent, wait, undefined, { code, message: messageOf(error) });
        },
      ),
    );
  }

  return {
    read(turn, args) {
      const name = pointIn(turn, args, 'read');
      return drivers?.read(name);
    },
    unit(turn, args) {
      const name = pointIn(turn, args, 'read');
      return drivers?.describe().find((point) => point.name === name)?.unit;
    },
    write(turn, args) {
      const name = pointIn(turn, args, 'write');
      const value = readShort(args, 1);
      if (value === undefined) refuse(`the value for ${quote(name)} is undefined.`);
      drivers?.check(name, value);
      return turn.effects.add({ isIdempotent: true, commit: () => outputs.write(name, value) });
    },
    call(turn, args) {
      const name = pointIn(turn, args, 'call');
      const input = args.read(1, 'the arguments', MAX_CALL_BYTES);
      // The driver has its own time limit.
      const wait = turn.effects.newWait(turn.task, Number.POSITIVE_INFINITY);
      turn.effects.add({
        wait,
        bytes: encodeCbor(input).length,
        commit: (agent) => callDriver(agent, wait, name, input),
      });
      return wait.id;
    },
    names({ context }, args) {
      const use = readShort(args, 0);
      if (use === 'read' || use === 'write' || use === 'call') return grantedNames(drivers, context.app.manifest, use);
      return refuse(`ctx.io.names takes "read", "write" or "call", not ${quote(use)}.`);
    },
  };
}
