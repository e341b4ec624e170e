import type { PointStatus } from '../../runtime/io/drivers.ts';
import { systemClock } from '../../runtime/nodejs/system.ts';
import { Board, UNHEARD } from './board.ts';
import { readConfigFile } from './config-file.ts';
import { withinTime } from './time-limit.ts';

/** For inputs that speak when they choose, such as a GPS. */
const LISTENING_TIME = 3000;

/** Checks a configuration file, and opens only its inputs. */
export async function tryOut(path: string): Promise<PointStatus[]> {
  const config = await readConfigFile(path);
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
