import { expect, test } from 'vitest';
import { countingSleep } from './clock.ts';

test("a phone's time goes on while it sleeps, and does not go back with its clock", () => {
  const at = { wall: 1e12, awake: 0 };
  const monotonic = countingSleep(
    () => at.wall,
    () => at.awake,
  );
  const after = (wall, awake) => {
    Object.assign(at, { wall: at.wall + wall, awake: at.awake + awake });
    return monotonic();
  };
  expect([after(51, 50), after(3_600_050, 50), after(-86_400_000, 50)]).toEqual([50, 3_600_100, 3_600_150]);
});
