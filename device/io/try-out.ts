import type { PointStatus } from '../../runtime/features/io/drivers.ts';
import { systemClock } from '../../runtime/platform/node/system.ts';
import { Board, UNHEARD } from './board.ts';
import type { Config } from './config.ts';
import { withinTime } from './time-limit.ts';

/** For inputs that speak when they choose, such as a GPS. */
const LISTENING_TIME = 3000;

/** Opens only the inputs, and says what each name holds. */
export async function tryOut(config: Config): Promise<PointStatus[]> {
  const board = new Board(config, systemClock, UNHEARD);
  const unheard = new Set(config.inputs.map(({ name }) => name));
  const listening = new Promise<void>((resolve) => {
    board.onChange = ({ name }) => unheard.delete(name) && unheard.size === 0 && resolve();
  });
  await board.open('input');
  if (unheard.size > 0) await withinTime(systemClock, LISTENING_TIME, () => listening).catch(() => undefined);
  const points = board.describe().map((point) => (point.kind === 'input' ? point : { ...point, problem: undefined }));
  await board.close();
  return points;
}
