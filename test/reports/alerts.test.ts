import { expect, test } from 'vitest';
import { OWNER } from '../../runtime/node/api/caller.ts';
import { Field } from '../support/field.ts';

async function alerted(...texts) {
  const field = await Field.start();
  for (const text of texts) field.gateway.up.alerts.raise({ text }, 'app@handheld');
  const act = (action, number) => field.api(`POST /v1/alerts/:number/${action}`, { number });
  return { field, act, acknowledged: (query) => field.api('GET /v1/alerts/acknowledged', query) };
}

test('acknowledged alerts are listed by page, the latest first, after a restart too', async () => {
  const { field, act, acknowledged } = await alerted('One', 'Two', 'Three');
  for (const number of [3, 1, 1]) await act('acknowledge', number);
  await field.gateway.reboot();
  await act('acknowledge', 2);
  const page = await acknowledged({ limit: 2 });
  expect(page).toMatchObject({ alerts: [{ text: 'Two', acknowledgedBy: 'owner' }, { text: 'One' }], forgotten: 0 });
  expect(await acknowledged({ after: page.next })).toMatchObject({ alerts: [{ text: 'Three' }], next: null });
});

test('an alert that is reopened, however often, comes once more to whoever follows alerts', async () => {
  const { field, act } = await alerted('One', 'Two');
  const [first] = await field.api('GET /v1/alerts');
  await expect(act('reopen', 1)).rejects.toThrow('there is no acknowledged alert 1');
  await act('acknowledge', 1);
  await field.world.pass(5000);
  expect(await act('reopen', 1)).toMatchObject({ reopenedAs: 3 });
  await field.gateway.reboot();
  expect(await act('reopen', 1)).toMatchObject({ reopenedAs: 3 });
  expect(await field.api('GET /v1/alerts', { after: 2 })).toEqual([{ ...first, number: 3 }]);
  await expect(act('acknowledge', 1)).rejects.toThrow('alert 1 has been reopened as alert 3');
});

test('the list says how many acknowledged alerts it no longer has', async () => {
  const { field, act, acknowledged } = await alerted();
  const { alerts } = field.gateway.up;
  for (let count = 0; count < 10_002; count++) alerts.acknowledge(alerts.raise({ text: 'Help' }, 'a@b').number, OWNER);
  expect(await acknowledged({ after: 4 })).toMatchObject({ alerts: [{ number: 3 }], next: null, forgotten: 2 });
  await expect(act('reopen', 2)).rejects.toThrow('there is no acknowledged alert 2');
});
