import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Site } from '../support/site.ts';

test('`midge io` says why a pump went safe, and a trip after an acknowledged one is heard', async () => {
  const site = new Site();
  const config = {
    inputs: { level: { driver: 'file', path: 'level', every: '50ms' } },
    outputs: { pump: { driver: 'file', path: 'pump' } },
  };
  for (const [name, text] of Object.entries({ 'io.json': JSON.stringify(config), level: '1', pump: '0' }))
    writeFileSync(site.path(name), text);
  await site.gateway();
  await site.connectedDevice('pi-1', '--mqtt', site.addresses.mqtt, '--config', 'io.json');
  const parts = `start(ctx) { ctx.every('tick', 1000); }, timers: { tick: (ctx) => ctx.io.write('pump', ctx.io.read('level') > 0) }`;
  await site.deploy('pi-1', site.sign(parts, { grants: ['io:read:level', 'io:write:pump'] }));
  const trips = async () => (await site.api.get('alerts')).filter(({ text }) => text.includes('was forced'));

  for (let round = 0; round < 2; round++) {
    writeFileSync(site.path('level'), '1');
    await expect.poll(() => site.say('io', 'pi-1')).toMatch(/pump .* true .* written by probe/);
    writeFileSync(site.path('level'), 'broken');
    await expect.poll(trips).toHaveLength(1);
    expect(await site.say('io', 'pi-1')).toMatch(
      /pump .* false .* made safe \(probe keeps failing.*not written since; safe/,
    );
    await site.say('alerts', 'ack', String((await trips())[0].number));
  }
});
