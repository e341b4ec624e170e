import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ApiClient } from '../../cli/api/client.ts';
import { midge, scratch, startMidge } from '../support/command.ts';

const processIdsIn = (text) =>
  [...text.matchAll(/\(process(?:es)? ([\d, ]+)\)/g)].flatMap(([, ids]) => ids.split(', ').map(Number));

function isRunning(id) {
  try {
    return process.kill(id, 0);
  } catch {
    return false;
  }
}

test('the demo shows every step with bytes and milliseconds, and leaves nothing behind', async () => {
  const TMPDIR = scratch();
  const { code, stdout, stderr } = await midge(['demo'], { env: { TMPDIR, MIDGE_GATEWAY: 'http://127.0.0.1:1' } });
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout.match(/\[\d+ bytes on the links, \d+ ms\]/g)).toHaveLength(9);
  expect(processIdsIn(stdout).map(isRunning)).toEqual([false, false, false]);
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test('with --stay the console has a flood, and the fleet can be played with, and stops even if the demo is killed', async () => {
  const demo = startMidge(['demo', '--stay'], { env: { TMPDIR: scratch() } });
  const [, MIDGE_DATA] = await demo.printed(/MIDGE_DATA=(\S+)[\s\S]*--to palm-1/);
  expect((await midge(['ls'], { env: { MIDGE_DATA } })).stdout).toMatch(
    /thermostat@pi-1 +thermostat +2\.0\.0 +started/,
  );
  const [, url, code] = await demo.printed(/(http:\S+)\/#code=(\w+)/);
  const { secret } = await new ApiClient({ gateway: url, token: code }).call('POST', 'console/session');
  const api = new ApiClient({ gateway: url, token: secret });
  expect((await api.get('reports/counts', { device: 'team-1,team-2' })).total).toBeGreaterThanOrEqual(10);
  await expect.poll(() => api.get('alerts')).toMatchObject([{ source: 'watch@gateway' }]);
  expect((await api.get('forms'))[0]).toMatchObject({ app: 'sitrep', forms: { bridge: { title: 'Bridge' } } });
  expect((await fetch(url)).headers.get('content-security-policy')).toContain("default-src 'none'");
  await demo.kill();
  await expect.poll(async () => (await midge(['ls'], { env: { MIDGE_DATA } })).stderr).toContain('cannot reach');
});
