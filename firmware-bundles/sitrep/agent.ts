import { defineAgent } from 'midge-agents';

const KINDS = ['city', 'bridge', 'road', 'weather', 'flood', 'mudslide', 'epidemic', 'fire', 'evacuation'];
const SEVERITIES = ['low', 'medium', 'high', 'critical'];
const FIELDS = ['kind', 'severity', 'place', 'notes'];
const COORDINATOR = 'ops@gateway';

function choice(field: string, typed: unknown, choices: string[]): string {
  const word = String(typed).trim().toLowerCase();
  if (choices.includes(word)) return word;
  throw new Error(`${field} must be one of: ${choices.join(', ')}.`);
}

function text(field: string, typed: unknown, least: number, most: number): string {
  if (typeof typed === 'string' && typed.trim().length >= least && typed.length <= most) return typed.trim();
  throw new Error(`${field} must be text of ${least} to ${most} characters.`);
}

export default defineAgent({
  state: { filed: 0 },

  actions: {
    /** Once this has answered, the report is on the handheld's disk, and goes out when there is a link. */
    file(ctx, form: Record<string, unknown>) {
      const unknown = Object.keys(form).find((field) => !FIELDS.includes(field));
      if (unknown) throw new Error(`A report has no "${unknown}". Its fields are: ${FIELDS.join(', ')}.`);
      const report = {
        number: ++ctx.state.filed,
        kind: choice('kind', form.kind, KINDS),
        severity: choice('severity', form.severity ?? 'medium', SEVERITIES),
        place: text('place', form.place, 1, 120),
        notes: text('notes', form.notes ?? '', 0, 1000) || undefined,
        observedAt: Math.floor(Date.now() / 1000),
        // A handheld that has not met its gateway since it booted may think that it is 1970.
        clockUnsure: !ctx.isTimeKnown() || undefined,
      };
      ctx.send({
        performative: 'inform',
        receivers: [COORDINATOR],
        ontology: 'sitrep',
        // With an id, its delivery can be followed.
        replyWith: String(report.number),
        priority: report.severity === 'critical' ? 'urgent' : undefined,
        content: report,
      });
      return { number: report.number };
    },
  },

  on: {
    'query-ref'(ctx, message) {
      ctx.reply(message, 'inform', ctx.state);
    },
  },
});
