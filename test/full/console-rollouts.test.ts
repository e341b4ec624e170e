import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api/client.ts';
import { generateKeyFiles } from '../../cli/keys/key-files.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { ConsoleSite, card, press, see, visit } from '../support/console.ts';

/** Only the last device is there when it begins, so that one is the canary. */
async function siteWithCanary(definition) {
  const site = await ConsoleSite.open();
  const others = {};
  for (const name of ['a', 'b']) others[name] = await site.token(name);
  const canary = await site.simulate('z', '--profile', 'pi');
  const fields = { bundle: toBase64(site.sign(definition)), to: 'all', canary: '1', wave: '1' };
  const { id } = await site.api.call('POST', 'rollouts', fields);
  const progress = () => site.api.get(`rollouts/${id}`);
  return { site, canary, id, progress, join: (name) => site.simulate(name, '--profile', 'pi', '--join', others[name]) };
}

const rowsOf = (page) => page.locator('tbody tr');

test('Resume on a halted rollout asks first, says what it will do, and does it once', async () => {
  const { site, id, progress, join } = await siteWithCanary(`start() { throw new Error('broken'); }`);
  const page = await site.signIn();
  await visit(page, `deployments/${id}`);
  await see(card(page, 'Progress'), 'halted');
  await Promise.all(['a', 'b'].map(join));
  const dialog = page.getByRole('dialog');
  await page.getByRole('button', { name: 'Resume' }).dblclick();
  await see(dialog, /It failed on z: .*broken.*It will go to 2 more devices, wave by wave/);
  await press(dialog, 'Go back');
  expect(await progress()).toMatchObject({ state: 'halted', counts: { failed: 1, held: 2 } });

  await press(page, 'Resume');
  await dialog.getByRole('button', { name: 'Send it on' }).dblclick();
  await see(card(page, 'Progress'), '1 held, 2 failed');
  expect(await progress()).toMatchObject({ state: 'halted', counts: { failed: 2, held: 1 } });
  await site.refuses(/number 2, not 1/, 'rollout', 'accept', String(id), '--failures', '1');
  expect(await site.say('rollout', 'status', String(id))).toContain(`midge rollout accept ${id} --failures 2`);
  await site.say('rollout', 'accept', String(id), '--failures', '2');
  await see(card(page, 'Progress'), '3 failed');
});

test('a dead canary is the first row and is silent, and the rollout can go on without it', async () => {
  const { site, canary, id, progress, join } = await siteWithCanary();
  const page = await site.signIn();
  await visit(page, 'deployments');
  expect(await page.locator('td[data-label="Rollout"]').innerText()).toBe(String(id));
  await visit(page, `deployments/${id}`);
  await see(card(page, 'Progress'), '1 on probation');
  await Promise.all([join('a'), canary.kill('SIGTERM')]);
  await see(card(page, 'Progress'), 'z, out of touch');
  expect(await rowsOf(page).first().innerText()).toMatch(/^z\s+canary\s+silent/i);

  await press(page, 'Go on without waiting');
  await press(page.getByRole('dialog'), 'Start the next wave');
  await see(card(page, 'Progress'), '1 on probation, 1 silent, 1 held');
  expect(await progress()).toMatchObject({ state: 'running', wave: 2 });
});

test('a limited token is offered the controls of its own rollouts alone', async () => {
  const site = await ConsoleSite.open();
  for (const region of ['north', 'south']) await site.say('enroll', `${region}-1`, '--label', `site=${region}`);
  const begin = (to) => site.api.call('POST', 'rollouts', { bundle: toBase64(site.sign()), to });
  const [shared, own] = [await begin('north-1,south-1'), await begin('site=north')];
  await site.api.call('POST', `rollouts/${shared.id}/pause`);
  const token = await site.say('token', 'create', 'crew', '--allow', 'read,deploy', '--label', 'site=north');
  const page = await site.signIn({}, new ApiClient({ gateway: site.addresses.url, token }));

  await visit(page, `deployments/${shared.id}`);
  await see(page, 'It is for more devices than your token is');
  expect(await page.getByRole('button', { name: /Pause|Resume|Abort/ }).count()).toBe(0);
  expect(await page.locator('body').innerText()).not.toContain('south');
  await visit(page, `deployments/${own.id}`);
  await press(page, 'Abort');
  await press(page.getByRole('dialog'), 'Abort it');
  await see(card(page, 'Progress'), 'aborted');
});

test('the command on the empty page works as typed', async () => {
  const site = new ConsoleSite();
  generateKeyFiles(site.path('fleet.key'));
  await site.startGateway('--trust', 'fleet.key.pub');
  await site.simulate('palm');
  const page = await site.signIn();
  await visit(page, 'deployments');
  const [, ...words] = (await page.getByText(/^midge deploy/).innerText()).split(' ');
  site.options.env.MIDGE_KEY = undefined;
  await site.say(...words);
  await see(page, /^sitrep \d/);
});
