import { defineAgent, type Position, type Severity } from 'midge-agents';
import { checkPattern, findGathering, isClose, isOfInterest, type Pattern, type Sighting } from './pattern.ts';

/** As much of a report as matters here. */
interface Report {
  readonly number: number;
  readonly kind: string;
  readonly severity: Severity;
  readonly position: Position | null;
  readonly observedAt: string;
  readonly receivedAt: string;
  readonly isTimeUnsure: boolean;
}

const COORDINATOR = 'ops@gateway';
const REPORTS = 'midge-reports';
/** Kept by number and not by age, since a device that was offline brings old reports. */
const REMEMBERED = 500;

export default defineAgent({
  state: { sightings: [] as Sighting[], alerted: [] as Sighting[] },
  config: {} as Pattern,

  start(ctx) {
    if (!ctx.self.endsWith('@gateway'))
      throw new Error('watch reads reports at the gateway. Deploy it with --to gateway.');
    checkPattern(ctx.config);
    ctx.send({ performative: 'subscribe', receivers: [COORDINATOR], protocol: 'fipa-subscribe', ontology: REPORTS });
  },

  on: {
    inform(ctx, { ontology, content }) {
      if (ontology !== REPORTS) return;
      const { state, config } = ctx;
      const { number, kind, severity, position, observedAt, receivedAt, isTimeUnsure } = content as Report;
      // A correction takes the place of what it corrects.
      state.sightings = state.sightings.filter((earlier) => earlier.number !== number);
      if (!position || !isOfInterest(config, kind, severity)) return;
      const latest = { ...position, number, at: Date.parse(isTimeUnsure ? receivedAt : observedAt) };
      // One flood is one alert, however many people report it.
      if (state.alerted.some((centre) => isClose(config, centre, latest))) return;
      state.sightings = [...state.sightings, latest].slice(-REMEMBERED);

      const gathering = findGathering(config, state.sightings, latest);
      if (!gathering) return;
      const { centre, members } = gathering;
      state.sightings = state.sightings.filter((sighting) => !members.includes(sighting));
      state.alerted = [...state.alerted, centre].slice(-REMEMBERED);
      ctx.send({
        performative: 'inform',
        receivers: [COORDINATOR],
        ontology: 'midge-alert',
        content: {
          text: describe(config),
          severity: config.alertSeverity,
          position: { lat: centre.lat, lon: centre.lon },
          reports: members.map((member) => member.number),
        },
      });
    },
  },
});

function describe({ count, kinds, kilometres, minutes }: Pattern): string {
  const what = `${kinds.join(' or ')} report`.trimStart();
  return count === 1 ? `A new ${what}` : `${count} ${what}s within ${kilometres} km in ${minutes} minutes`;
}
