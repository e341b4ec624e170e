import { MidgeError } from '../../base/errors.ts';
import { KiB } from '../../base/units.ts';
import type { Value } from '../../encoding/value.ts';
import type { Arguments } from '../../engine/instance.ts';
import { Cost } from '../../engine/meter.ts';
import type { Effect } from '../../host/effects.ts';
import { checkGranted } from '../../host/grants.ts';
import type { TurnContext } from '../../host/turn-context.ts';
import type { Space } from '../../sdk/space.ts';
import { checkKey } from './items.ts';
import { SpaceTransaction } from './transaction.ts';

const MOST_WATCHES = 16;
const LONGEST_ACCESS_LIST = 16 * KiB;

export type SpaceCall = `space.${keyof Space}`;

/** One turn's use of `ctx.space`. It sees the turns before it that are not committed yet, and only notes its changes. */
export class SpaceCalls {
  readonly #transaction: SpaceTransaction;
  readonly #watched: Set<string>;

  constructor(
    private readonly stage: TurnContext,
    private readonly note: (effect: Effect) => void,
    earlier: SpaceCalls | undefined,
  ) {
    const { agent, space } = stage;
    checkGranted(stage, 'use the space', 'space');
    const before = earlier ? earlier.#transaction : undefined;
    this.#transaction = new SpaceTransaction(
      space.items,
      agent.address,
      (change) => note({ kind: 'space', change }),
      before,
    );
    this.#watched = new Set(earlier ? earlier.#watched : space.prefixesOf(agent.name));
  }

  answer(call: SpaceCall, args: Arguments): Value | undefined {
    const key = args.read(0, 'the key', KiB);
    if (call === 'space.get') return this.#transaction.get(key);
    if (call === 'space.take') return this.#transaction.take(key);
    if (call === 'space.list') {
      const [after, limit] = [args.readProperty(1, 'after', KiB), args.readProperty(1, 'limit', KiB)];
      return this.#transaction.list(key, after, limit, (lookups) => args.meter.charge(lookups * Cost.lookup));
    }
    if (call !== 'space.put') return this.#watch(checkKey(key, 0), call === 'space.watch');
    const value = args.read(1, 'the value', this.stage.services.profile.message);
    this.#transaction.put(key, value, args.read(2, 'the access list', LONGEST_ACCESS_LIST));
    return undefined;
  }

  #watch(prefix: string, isWanted: boolean): undefined {
    if (isWanted && !this.stage.app.program.outline.hook.includes('spaceChanged'))
      throw new MidgeError('bad-input', 'an agent that watches the space needs a spaceChanged hook.');
    if (isWanted && !this.#watched.has(prefix) && this.#watched.size >= MOST_WATCHES)
      throw new MidgeError('quota', `an agent may watch ${MOST_WATCHES} prefixes.`);
    this.note({ kind: 'watch', prefix, isWanted });
    this.#watched[isWanted ? 'add' : 'delete'](prefix);
  }
}
