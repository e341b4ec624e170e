import { defineAgent, type Report } from 'midge-agents';
import { forms, OTHER_KINDS } from './forms.ts';

const KINDS = [...Object.keys(forms).filter((form) => form !== 'other'), ...Object.keys(OTHER_KINDS)];

export default defineAgent({
  state: { filed: 0 },
  forms,

  submit(ctx, { form, values, corrects }) {
    const { kind, severity, place, position, observedAt, notes, ...rest } = { kind: form, ...values };
    const details = Object.keys(rest).length > 0 ? rest : undefined;
    return ctx.report({ kind, severity, place, position, observedAt, notes, details, corrects });
  },

  actions: {
    /** For scripts. Once this has answered, the report is on the device's disk, and goes out when there is a link. */
    file(ctx, report: Partial<Report>) {
      const kind = String(report.kind).trim().toLowerCase();
      if (!KINDS.includes(kind)) throw new Error(`kind must be one of: ${KINDS.join(', ')}.`);
      const place = typeof report.place === 'string' ? report.place.trim() : report.place;
      if (!place && !report.position) throw new Error('A report needs a place or a position.');
      return { id: ctx.report({ severity: 'medium', ...report, kind, place }), number: ++ctx.state.filed };
    },
  },
});
