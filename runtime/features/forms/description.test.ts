import { expect, test } from 'vitest';
import { checkForms } from './description.ts';
import { checkSubmission } from './values.ts';

const FIELDS = {
  state: { type: 'choice', label: 'State', choices: ['open', 'shut'], required: true },
  depth: { type: 'number', label: 'Depth', min: 0, max: 9, when: { field: 'state', is: 'shut' }, required: true },
  boat: { type: 'yesno', label: 'Boat', when: { field: 'depth', min: 2 } },
  needs: { type: 'choices', label: 'Needs', choices: { a: 'A', b: 'B' }, max: 1 },
  at: { type: 'location', label: 'At' },
};
const formsWith = (fields) => ({ road: { title: 'Road', fields: { ...FIELDS, ...fields } } });

test.each([
  [{ type: 'numbr' }, 'x.type: "numbr" is not a type of field. Did you mean "number"?'],
  [{ label: undefined }, 'x.label: expected text of 1 to 80 characters, but got nothing.'],
  [{ requird: true }, 'x: "requird" does not belong here. Did you mean "required"?'],
  [{ max: 2001 }, 'x.max: expected a whole number from 1 to 2000'],
  [{ type: 'number', min: 2, max: 1 }, 'x: "min" is more than "max".'],
  [{ type: 'number', max: 1, initial: 2 }, 'x.initial: Must be 1 at most.'],
  [{ type: 'choice', choices: [] }, 'x.choices: expected 1 to 100, but there are 0.'],
  [{ type: 'choice', choices: ['a', 'a'] }, 'x.choices: "a" is there twice.'],
  [{ type: 'choices', choices: ['a'], min: 2 }, 'x.min: there are not that many choices.'],
  [{ when: { field: 'x', is: 'a' } }, 'x.when: "x" is not an earlier field.'],
  [{ when: { field: 'state', is: 'shot' } }, 'x.when: "shot" is not a choice. Did you mean "shut"?'],
  [{ when: { field: 'state' } }, 'x.when: "state" is chosen, so give "is"'],
  [{ when: { field: 'boat', is: 'yes' } }, 'x.when: Expected true or false.'],
  [{ when: { field: 'depth', is: 3 } }, 'x.when: "depth" is a number'],
  [{ when: { field: 'at', is: 'a' } }, 'x.when: a condition cannot test a location field.'],
])('a bad field is refused with its place (%#)', (fault, message) => {
  const forms = formsWith({ x: { type: 'text', label: 'X', ...fault } });
  expect(() => checkForms(forms)).toThrow(`forms.road.fields.${message}`);
});

test.each(['constructor', '1st'])('a field cannot be called %s', (name) => {
  expect(() => checkForms(formsWith({ [name]: FIELDS.at }))).toThrow(new RegExp(`^forms.road.fields: .*"${name}"`));
});

test('values that fit their form pass unchanged', () => {
  const values = { state: 'shut', depth: 2, boat: false, needs: ['b'], at: { lat: -90, lon: 180 } };
  const submission = { form: 'road', values, corrects: 'r1' };
  expect(checkSubmission(checkForms(formsWith({})), submission)).toEqual(submission);
});

test.each([
  [{}, 'state: This needs an answer.'],
  [{ state: 'shut' }, 'depth: This needs an answer.'],
  [{ state: 'shut', depth: 10 }, 'depth: Must be from 0 to 9.'],
  [{ state: 'shut', depth: '1' }, 'depth: Expected a number.'],
  [{ state: 'shut', depth: 1, boat: true }, 'boat: This is not asked, given the answer to "depth".'],
  [{ state: 'open', needs: ['a', 'b'] }, 'needs: Choose 1 at most.'],
  [{ state: 'open', at: { lat: 91, lon: 0 } }, 'at: Latitude comes first'],
  [{ state: 'open', need: ['a'] }, 'no field "need". Did you mean "needs"?'],
])('values that do not fit are refused (%#)', (values, message) => {
  expect(() => checkSubmission(formsWith({}), { form: 'road', values })).toThrow(message);
});
