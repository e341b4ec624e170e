import type { Clock } from '../base/clock.ts';
import type { Profile } from '../base/profiles.ts';
import type { TrustList } from '../bundle/trust-list.ts';
import type { RandomBytes } from '../encoding/bytes.ts';
import type { Engine } from '../engine/engine.ts';
import type { Guest } from '../sdk/abi.ts';
import type { Journal } from '../store/journal.ts';
import type { Spill } from './heap-cache.ts';
import type { LogBuffer } from './log-buffer.ts';
import type { Post } from './post.ts';
import type { NodeTime } from './time.ts';

/** All that a host is handed. With these faked, a whole node runs in a test. */
export interface Services {
  readonly node: string;
  readonly profile: Profile;
  /** Whose bundles may run here, until the root signs a list that says otherwise. */
  readonly trust: TrustList;
  readonly clock: Clock;
  readonly time: NodeTime;
  readonly randomBytes: RandomBytes;
  readonly journal: Journal;
  readonly engine: Engine;
  /** What the node's features add to `ctx` inside the engine. */
  readonly guests: readonly Guest[];
  readonly post: Post;
  readonly log: LogBuffer;
  /** Without it, sleeping agents stay in RAM however many there are. */
  readonly spill?: Spill;
}
