import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SharedSite } from '../support/gateways.ts';

const HOUR = 3_600_000;

/** Loaded into each process, so that a signal sets its clock. */
const steppedClock = (step) => `const { now } = Date;
  process.on('SIGUSR2', () => { error += ${step}; console.log('clock set'); });
  let error = 0;
  Date.now = () => now() + error;`;

test.each([-HOUR, HOUR])('deadlines hold when the clock of either of two gateways steps by %i ms', async (step) => {
  const site = await new SharedSite().open();
  writeFileSync(site.path('clock.cjs'), steppedClock(step));
  site.options.env.NODE_OPTIONS = `--require ${site.path('clock.cjs')}`;
  const lead = await site.join(undefined, '--trust', 'key.pub', ...site.mqtt);
  const other = await site.join('other', ...site.mqtt);
  await site.untilSharedOut();
  const name = await site.deviceOn(other);
  await site.deploy(name, undefined, { probation: 0 });

  const agent = (action) => site.api.call('POST', `nodes/${name}/agents/probe/${action}`, {});
  const note = async (number, expires, wait) => {
    const content = { action: 'note', args: { number } };
    const message = { performative: 'request', receivers: [`probe@${name}`], content };
    return (await site.api.call('POST', 'messages', { message, expires, wait })).reply?.content;
  };
  for (const [round, gateway] of [other, lead].entries()) {
    await agent('stop');
    await note(round, HOUR / 2, 0);
    gateway.child.kill('SIGUSR2');
    await gateway.printed(/clock set/);
    expect(await note(-1, 1000, 45_000)).toMatchObject({ code: 'expired' });
    await agent('start');
    expect(await note(round, HOUR / 2, 45_000)).toBe(2 * round + 2);
  }
  expect(await site.call(`probe@${name}`, 'get')).toEqual([0, 0, 1, 1]);
  expect(lead.output.stdout + lead.output.stderr).toMatch(/the clock has been put (forward|back)/);
});
