import { expect, test } from 'vitest';
import { Site } from '../support/site.ts';

test('a gateway, a simulator and a deployment of a shipped agent may be started at the same moment', async () => {
  const site = new Site();
  const deployed = site.say('deploy', 'firmware-bundles/relay', '--to', 'pi-1');
  site.start('sim', 'pi-1', '--profile', 'pi');
  await site.gateway();
  expect(await deployed).toContain('pi-1: running');
});

test('a simulator starts again while its gateway is down, and connects when that is back', async () => {
  const site = new Site();
  const gateway = await site.gateway();
  const first = site.start('sim', 'palm-1');
  await first.printed(/is connected/);
  await site.deploy('palm-1');
  await Promise.all([first.kill('SIGTERM'), gateway.kill('SIGTERM')]);

  const second = site.start('sim', 'palm-1');
  await second.printed(/The gateway is down/);
  expect(await site.say('send', 'probe', 'note', '{"number":1}', '--data', '.midge/devices/palm-1')).toBe('1');
  await site.gateway();
  expect(await site.call('probe@palm-1', 'get')).toEqual([1]);
});

test('a simulator refuses a name or labels that its join token would override', async () => {
  const site = new Site();
  await site.gateway();
  site.options.env.MIDGE_JOIN = await site.token('pi-1');
  await site.refuses(/is for one device, pi-1\. Leave out --join and MIDGE_JOIN/, 'sim', 'pi-2');
  await site.refuses(/--label would do nothing/, 'sim', '--label', 'site=north');
  await site.start('sim', 'pi-1').printed(/pi-1 is connected/);
});

test("a newcomer's slips are answered with what to type", async () => {
  const site = new Site();
  await site.gateway();
  await site.refuses(/write firmware-bundles\/sitrep\./, 'deploy', 'sitrep', '--to', 'all');
  await site.refuses(/no agent "counter"\. For one on a device, write counter@DEVICE/, 'send', 'counter', 'add');
  expect(await site.say('rollout')).toContain('Start with `midge deploy`');
});

test('bytes go into the information space and come out as they were typed', async () => {
  const site = new Site();
  await site.gateway();
  await site.say('space', 'put', 'gateway', 'key', '{"$bytes":"AQI="}');
  expect(await site.say('space', 'get', 'gateway', 'key')).toBe('{"$bytes":"AQI="}');
});

test('following outlasts a restart of the gateway, and misses nothing', async () => {
  const site = new Site();
  const file = (place) => site.say('reports', 'file', 'flood', '--severity', 'low', '--place', place);
  const gateway = await site.gateway();
  await file('First');
  const follower = site.start('reports', '--follow');
  await follower.printed(/First/);
  await file('Second');
  await follower.printed(/Second/);
  await gateway.kill('SIGTERM');
  await follower.printed(/Trying again/);
  await site.gateway();
  await file('Third');
  await follower.printed(/Third/);
  expect(follower.output.stdout.match(/\w+$/gm)).toEqual(['First', 'Second', 'Third']);
});
