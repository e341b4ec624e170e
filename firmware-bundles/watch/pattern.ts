import { metresBetween, type Position, type Severity } from 'midge-agents';

export interface Pattern {
  /** None means any. */
  readonly kinds: readonly string[];
  readonly leastSeverity: Severity;
  readonly count: number;
  readonly kilometres: number;
  readonly minutes: number;
  readonly alertSeverity: Severity;
}

export type Sighting = Position & { readonly number: number; readonly at: number };

export interface Gathering {
  readonly centre: Sighting;
  /** Earliest first. */
  readonly members: readonly Sighting[];
}

const SEVERITIES: readonly Severity[] = ['low', 'medium', 'high', 'critical'];

export function checkPattern({ kinds, leastSeverity, count, kilometres, minutes, alertSeverity }: Pattern): void {
  const demand = (holds: boolean, rule: string): void => {
    if (!holds) throw new Error(`In the config, ${rule}.`);
  };
  const isPositive = (amount: unknown): boolean => typeof amount === 'number' && amount > 0;
  demand(
    Array.isArray(kinds) && kinds.every((kind) => typeof kind === 'string'),
    'kinds must be a list such as ["flood"]',
  );
  demand(Number.isInteger(count) && count >= 1 && count <= 100, 'count must be a whole number from 1 to 100');
  demand(isPositive(kilometres) && isPositive(minutes), 'kilometres and minutes must be numbers above 0');
  demand(
    SEVERITIES.includes(leastSeverity) && SEVERITIES.includes(alertSeverity),
    `leastSeverity and alertSeverity must each be one of ${SEVERITIES.join(', ')}`,
  );
}

export function isOfInterest({ kinds, leastSeverity }: Pattern, kind: string, severity: Severity): boolean {
  return (
    (kinds.length === 0 || kinds.includes(kind)) && SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(leastSeverity)
  );
}

export function isClose({ kilometres, minutes }: Pattern, a: Sighting, b: Sighting): boolean {
  return Math.abs(a.at - b.at) <= minutes * 60_000 && metresBetween(a, b) <= kilometres * 1000;
}

/** Finds enough sightings close in place and time. Only those near the latest can form a new cluster. */
export function findGathering(
  pattern: Pattern,
  sightings: readonly Sighting[],
  latest: Sighting,
): Gathering | undefined {
  const around = (centre: Sighting, among: readonly Sighting[], by = pattern): Sighting[] =>
    among.filter((other) => isClose(by, centre, other));
  const wide = { ...pattern, kilometres: 2 * pattern.kilometres };
  const candidates = around(latest, sightings, wide).sort((a, b) => a.at - b.at);
  if (candidates.length < pattern.count) return undefined;
  for (const centre of around(latest, candidates)) {
    const near = around(centre, candidates);
    for (let start = 0; start + pattern.count <= near.length; start++) {
      const members = near.slice(start, start + pattern.count);
      const span = (members.at(-1) as Sighting).at - (members[0] as Sighting).at;
      if (span <= pattern.minutes * 60_000 && members.includes(centre)) return { centre, members };
    }
  }
  return undefined;
}
