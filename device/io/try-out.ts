import type { PointStatus } from '../../runtime/features/io/drivers.ts';
import { systemClock } from '../../runtime/platform/node/system.ts';
import { Board, SILENT } from './board.ts';
import type { Config } from './config.ts';
import { withinTime } from './time-limit.ts';

/** How long to wait for inputs that are not polled, such as a GPS. */
const LISTENING_TIME = 3000;

/** Opens only the inputs, and returns the status of every point. */
export async function tryOut(config: Config): Promise<PointStatus[]> {
  const board = new Board(config, systemClock, SILENT);
  const silent = new Set(config.inputs.map(({ name }) => name));
  const listening = new Promise<void>((resolve) => {
    board.changed.on(({ name }) => silent.delete(name) && silent.size === 0 && resolve());
  });
  await board.open('input');
  if (silent.size > 0) await withinTime(systemClock, LISTENING_TIME, () => listening).catch(() => undefined);
  const points = board.describe().map((point) => (point.kind === 'input' ? point : { ...point, problem: undefined }));
  await board.close();
  return points;
}
