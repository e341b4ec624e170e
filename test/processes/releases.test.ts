import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { Site } from '../support/site.ts';

/*
 * What each release stored, under keys made for this test alone. These files never change. In each, a counter stands
 * at 2 and one report has arrived; a request to add 3 waits at the gateway, and a second report on the device.
 */
describe.each(readdirSync('test/fixtures'))('what release %s stored', (release) => {
  const fixture = (name) => resolve('test/fixtures', release, name);
  const unpack = (site, name, folder) => {
    mkdirSync(site.path(folder), { recursive: true });
    writeFileSync(site.path(folder, 'midge.mdb'), gunzipSync(readFileSync(fixture(name))));
  };

  test('its bundle is accepted', async () => {
    expect(await new Site().say('verify', fixture('counter.midge'), '--trust', fixture('ci.key.pub'))).toContain(
      'counter 1.0.0',
    );
  });

  test.each([
    ['data folder', (site) => unpack(site, 'gateway.mdb.gz', '.midge/gateway')],
    ['backup', (site) => site.say('restore', fixture('gateway.backup'), '--confirm')],
  ])("a gateway's %s and its device's folder go on where they left off", async (_, prepare) => {
    const site = new Site();
    await prepare(site);
    unpack(site, 'device.mdb.gz', 'device');
    const [, mqtt] = await site.start('gateway', '--port', '0', '--mqtt-port', '0', '--json').printed(/"mqtt":"(.*?)"/);
    await site.start('device', '--data', 'device', '--mqtt', mqtt).printed(/is connected/);
    expect(await site.call('counter@pi-1', 'add', { amount: 10 })).toEqual({ count: 15 });
    expect((await site.api.get('reports')).reports.map(({ place }) => place).sort()).toEqual(['Depot', 'Mill Road']);
    expect(await site.statusOf('pi-1')).toMatchObject({ labels: { site: 'north' }, problem: null });
  });
});
