import { MidgeError } from '../../base/errors.ts';
import { KiB } from '../../base/units.ts';
import type { Value } from '../../encoding/value.ts';
import type { Arguments } from '../../engine/arguments.ts';
import { Cost } from '../../engine/meter.ts';
import type { CallHandler } from '../../host/extension.ts';
import { checkGranted } from '../../host/grants.ts';
import type { AgentTurn } from '../../host/turn.ts';
import { type Change, checkKey } from './items.ts';
import type { Space } from './sdk.ts';
import type { InformationSpace } from './space.ts';
import { SpaceTransaction } from './transaction.ts';

const MOST_WATCHES = 16;
const LONGEST_ACCESS_LIST = 16 * KiB;

/** The space as one turn sees it: with its own changes, and those of the uncommitted turns before it. */
interface View {
  readonly items: SpaceTransaction;
  readonly watched: Set<string>;
}

const keyIn = (args: Arguments): Value | undefined => args.read(0, 'the key', KiB);

/** The host's side of `ctx.space`. */
export function spaceCalls(space: InformationSpace): Record<`space.${keyof Space}`, CallHandler> {
  function view({ context, effects }: AgentTurn, earlier: View | undefined): View {
    checkGranted(context, 'use the space', 'space');
    const { address, name } = context.agent;
    const record = (change: Change): void =>
      effects.add({ bytes: change.item?.value.length, commit: () => space.apply(change, address) });
    return {
      items: new SpaceTransaction(space.items, address, record, earlier?.items),
      watched: new Set(earlier?.watched ?? space.prefixesOf(name)),
    };
  }

  function writable(turn: AgentTurn): SpaceTransaction {
    // In a swap, the next version's `start` runs before the `stop` hook commits, and would not see its changes.
    if (turn.isHook('stop')) throw new MidgeError('conflict', 'a stop hook may only read the space.');
    return turn.local(view).items;
  }

  function watch(turn: AgentTurn, args: Arguments, isWanted: boolean): undefined {
    const { watched } = turn.local(view);
    const prefix = checkKey(keyIn(args), 0);
    if (isWanted && !turn.context.app.program.outline.hook.includes('spaceChanged'))
      throw new MidgeError('bad-input', 'an agent that watches the space needs a spaceChanged hook.');
    if (isWanted && !watched.has(prefix) && watched.size >= MOST_WATCHES)
      throw new MidgeError('quota', `an agent may watch ${MOST_WATCHES} prefixes.`);
    turn.effects.add({ isIdempotent: true, commit: (agent) => space.watch(agent, prefix, isWanted) });
    watched[isWanted ? 'add' : 'delete'](prefix);
  }

  return {
    'space.get': (turn, args) => turn.local(view).items.get(keyIn(args)),
    'space.take': (turn, args) => writable(turn).take(keyIn(args)),
    'space.put': (turn, args) =>
      void writable(turn).put(
        keyIn(args),
        args.read(1, 'the value', turn.context.services.profile.message),
        args.read(2, 'the access list', LONGEST_ACCESS_LIST),
      ),
    'space.list'(turn, args) {
      const { items } = turn.local(view);
      const charge = (lookups: number): void => args.meter.charge(lookups * Cost.lookup);
      return items.list(keyIn(args), args.readProperty(1, 'after', KiB), args.readProperty(1, 'limit', KiB), charge);
    },
    'space.watch': (turn, args) => watch(turn, args, true),
    'space.unwatch': (turn, args) => watch(turn, args, false),
  };
}
