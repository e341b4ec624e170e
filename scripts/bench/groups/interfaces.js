import { SIZES, startFleet } from '../interfaces/fleets.js';
import { allRoutes, tourRoutes, UNTIMED_ROUTES } from '../interfaces/routes.js';
import { Stopwatch } from '../interfaces/stopwatch.js';
import { allVerbs, tourFleetVerbs, tourLocalVerbs, UNTIMED_VERBS } from '../interfaces/verbs.js';
import { atMost } from '../targets.js';

const ROUNDS = 3;
const TARGETS = { 'midge --help': 150, 'midge ls': 150 };

/** Every route of the gateway's API and every verb of the command, on a small fleet and on a large one. */
export async function* interfaces() {
  for (const [label, size] of Object.entries(SIZES)) {
    const [fleet, stopwatch] = [await startFleet(size), new Stopwatch()];
    const isFirst = size === SIZES.small;
    for (const tour of [tourRoutes, tourFleetVerbs, ...(isFirst ? [tourLocalVerbs] : [])])
      for (let round = 0; round < ROUNDS; round++) await tour(fleet, stopwatch, round);
    if (isFirst)
      stopwatch.checkCovers([...(await allRoutes(fleet)), ...(await allVerbs())], {
        ...UNTIMED_ROUTES,
        ...UNTIMED_VERBS,
      });
    await Promise.all([...fleet.devices.map((device) => device.stop()), fleet.close()]);
    for (const [what, ours] of stopwatch.medians) {
      const name = `ms, ${label} fleet: ${what}`;
      yield TARGETS[what] ? atMost(name, ours, TARGETS[what]) : { name, ours };
    }
  }
}
