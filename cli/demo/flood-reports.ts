import type { Report, Severity } from '../../runtime/features/reports/report.ts';
import { inValley } from './valley.ts';

export interface Sighting {
  readonly team: string;
  readonly report: Report;
}

type Place = Parameters<typeof inValley>;

function seen(team: number, severity: Severity, kind: string, at: Place, place: string, notes: string): Sighting {
  return { team: `team-${team}`, report: { kind, severity, position: inValley(...at), place, notes } };
}

/** What the teams have filed by the time the console opens, oldest first. */
export const EARLIER: readonly Sighting[] = [
  seen(1, 'low', 'weather', [0.03, 3], 'Upper gauge', '210 mm of rain since noon yesterday, and easing'),
  seen(2, 'low', 'evacuation', [0.66, 8.5], 'Santa Elena school', 'Open as a shelter, with room for 200'),
  seen(1, 'high', 'mudslide', [0.07, -7], 'Quarry road', 'Both lanes are buried for 60 m. Nobody is hurt'),
  seen(1, 'medium', 'bridge', [0.2, 0], 'Las Lomas bridge', 'The east pier is scoured. Light vehicles only'),
  seen(2, 'medium', 'road', [0.81, 4.5], 'Salt pans road', 'Open to off-road vehicles'),
  seen(2, 'high', 'flood', [0.5, 1.6], 'Cane fields', 'The levee has broken in two places'),
  seen(1, 'medium', 'city', [0.34, 7.5], 'San Isidro clinic', 'No power. The generator has fuel for six hours'),
  seen(2, 'medium', 'flood', [0.56, 1.9], 'Pump house', 'Knee deep, and rising about 10 cm an hour'),
  seen(1, 'high', 'bridge', [0.41, 0], 'Old ford', 'The deck is gone. Turn traffic back at San Isidro'),
  seen(2, 'critical', 'flood', [0.55, -1.8], 'Barrio El Carmen', 'Eleven people on two roofs, three of them children'),
];

/** These come one by one. The first two are filed while their team's line is down. */
export const LATER: readonly Sighting[] = [
  seen(
    3,
    'high',
    'flood',
    [0.88, -1.5],
    'La Barra landing',
    'The tide is holding the river back. Forty houses are wet',
  ),
  seen(3, 'medium', 'epidemic', [0.9, -5], 'La Barra wells', 'Both are fouled. Six people have diarrhoea'),
  seen(1, 'low', 'road', [0.3, -9], 'Ridge track', 'Cleared, and open to all traffic'),
  seen(2, 'high', 'evacuation', [0.63, -3.2], 'Care home', 'Nineteen residents must move before dark'),
  seen(3, 'critical', 'flood', [0.76, 1], 'Shrimp farm', 'Four workers are cut off on the dyke'),
  seen(1, 'medium', 'fire', [0.27, 8], 'Substation', 'A transformer is burning. The supply is off'),
];
