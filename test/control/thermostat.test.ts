import { expect, test } from 'vitest';
import { shipped } from '../support/field.ts';
import { Workbench } from '../support/workbench.ts';

test('a thermostat does not heat by readings that no room can have, and says so though they keep changing', async () => {
  const bench = new Workbench({ inputs: { temperature: {} }, outputs: { heater: {} } }, { temperature: 25 });
  const rig = await bench.host(await shipped('thermostat'));
  for (const reading of [-3274.8, -3274.7, -127, -999]) {
    await bench.set('temperature', reading);
    await rig.advance(20_000);
  }
  const alerts = rig.sent.map(({ content }) => content.text);
  expect([bench.changes('heater'), alerts]).toEqual([[false], [expect.stringContaining('cannot be read')]]);
  await bench.set('temperature', -30);
  expect(bench.changes('heater')).toEqual([false, true]);
});
