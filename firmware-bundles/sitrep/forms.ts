import type { Form, Forms } from 'midge-agents';

type Fields = Form['fields'];

const FIRST = {
  severity: {
    type: 'choice',
    label: 'Severity',
    required: true,
    choices: { low: 'Low', medium: 'Medium', high: 'High', critical: 'Critical: lives at risk' },
  },
  place: { type: 'text', label: 'Place', required: true, max: 100 },
} as const satisfies Fields;

const LAST = {
  position: { type: 'location', label: 'Position' },
  observedAt: { type: 'datetime', label: 'Time seen', required: true, past: true, initial: 'now' },
  notes: { type: 'text', label: 'Notes', max: 800 },
} as const satisfies Fields;

const people = { type: 'number', whole: true, min: 0 } as const;

/** Every report begins and ends alike, with its own questions in between. */
const report = <const Own extends Fields>(title: string, own: Own) => ({
  title,
  fields: { ...FIRST, ...own, ...LAST },
});

export const OTHER_KINDS = {
  flood: 'Flood',
  mudslide: 'Mudslide',
  epidemic: 'Epidemic',
  fire: 'Fire',
  evacuation: 'Evacuation',
} as const;

export const forms = {
  city: report('City', {
    injured: { ...people, label: 'Injured' },
    dead: { ...people, label: 'Dead' },
    homeless: { ...people, label: 'Homeless' },
    needs: {
      type: 'choices',
      label: 'Needs',
      choices: { water: 'Water', food: 'Food', shelter: 'Shelter', medical: 'Medical care', power: 'Power' },
    },
  }),
  bridge: report('Bridge', {
    condition: {
      type: 'choice',
      label: 'Condition',
      required: true,
      choices: { intact: 'Intact', damaged: 'Damaged', destroyed: 'Destroyed' },
    },
    passable: { type: 'yesno', label: 'Passable', when: { field: 'condition', is: 'damaged' } },
    loadTonnes: { type: 'number', label: 'Safe load', unit: 't', min: 0, when: { field: 'passable', is: true } },
  }),
  road: report('Road', {
    openTo: {
      type: 'choice',
      label: 'Open to',
      required: true,
      choices: { all: 'All traffic', offroad: 'Off-road vehicles', foot: 'People on foot', none: 'Nobody' },
    },
    blockedBy: {
      type: 'choices',
      label: 'Blocked by',
      choices: { water: 'Water', mud: 'Mud', debris: 'Trees or debris', collapse: 'Collapse' },
      when: { field: 'openTo', is: ['offroad', 'foot', 'none'] },
    },
  }),
  weather: report('Weather', {
    windKmh: { type: 'number', label: 'Wind', unit: 'km/h', min: 0, max: 500 },
    rainMm: { type: 'number', label: 'Rain in 24 h', unit: 'mm', min: 0, max: 2000 },
    celsius: { type: 'number', label: 'Temperature', unit: '°C', min: -90, max: 60 },
  }),
  other: report('Flood, fire or other', {
    kind: { type: 'choice', label: 'Kind', required: true, choices: OTHER_KINDS },
    depthMetres: { type: 'number', label: 'Depth', unit: 'm', min: 0, max: 50, when: { field: 'kind', is: 'flood' } },
    people: { ...people, label: 'People affected' },
  }),
} satisfies Forms;
