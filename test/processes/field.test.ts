import { once } from 'node:events';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import decodeQR from 'qr/decode.js';
import { expect, test } from 'vitest';
import { readFolderFiles } from '../../gateway/features/backup/folder-files.ts';
import { midge, scratch, startMidge } from '../support/command.ts';
import { fieldGateway, ON_LOOPBACK } from '../support/field-gateway.ts';

/** What a camera reads from each code in a terminal, where a block is light. */
function codesIn(printed) {
  return printed.match(/(^ {2}[█▀].*\n)+/gm).map((drawing) => {
    const lines = drawing.trimEnd().split('\n');
    const rows = lines.flatMap((line) =>
      ['█▀', '█▄'].map((light) => [...line.slice(2)].map((cell) => light.includes(cell))),
    );
    const pixels = rows.flatMap((row) => Array(4).fill(row.flatMap((isLight) => Array(16).fill(isLight ? 255 : 0))));
    return decodeQR({ width: rows[0].length * 4, height: pixels.length, data: Uint8Array.from(pixels.flat()) });
  });
}

test('day one is one command, whose codes give away nothing of the API, and day two changes nothing', async () => {
  const first = await fieldGateway();
  const apiToken = readFileSync(join(first.data, 'api-token'), 'utf8').trim();
  const page = await first.get('/phone/');
  expect([page.status, page.headers['content-security-policy']]).toEqual([
    200,
    expect.stringContaining("default-src 'none'"),
  ]);
  await expect(first.get('/phone/', { servername: 'other.local' })).rejects.toThrow('does not match');
  expect(first.root.fingerprint256).toBe(first.setup.fingerprint);
  const asOwner = { headers: { authorization: `Bearer ${apiToken}` } };
  const asJoiner = { headers: { authorization: `Bearer ${new URL(first.join).hash.slice(1)}` } };
  const answers = [
    first.get('/v1/devices', asOwner),
    first.get('/phone/..%2f..%2fmidge.js'),
    fetch(`${first.setupUrl}v1/devices`, asOwner),
    fetch(`${first.api}/v1/devices`, asJoiner),
  ];
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([404, 404, 404, 401]);
  // As Java's client and `curl --http2` ask.
  const forHttp2 = { headers: { ...asOwner.headers, connection: 'upgrade', upgrade: 'h2c' } };
  expect((await once(get(`${first.api}/v1/devices`, forHttp2), 'response'))[0].resume().statusCode).toBe(200);
  expect(statSync(first.key).mode & 0o777).toBe(0o600);
  expect(readFolderFiles(first.data).map(([path]) => path)).not.toContain('fleet.key');
  expect((await first.kill('SIGTERM')).code).toBe(0);

  const second = startMidge(['gateway', '--field', '--data', first.data, ...ON_LOOPBACK]);
  const [joinUrl] = await second.printed(/https:\S+#\S+(?=\n)/);
  const { stdout } = second.output;
  expect(codesIn(stdout)).toEqual([/http:\S+local\S+/.exec(stdout)[0], joinUrl]);
  expect([joinUrl.split('#')[0], stdout.includes(first.setup.fingerprint)]).toEqual([first.url, true]);
  expect(stdout).not.toContain(apiToken);
  expect(stdout).toContain('Turn off mobile data and any VPN');
  expect(await first.run('rollout', 'list')).toMatchObject([[{ agent: 'sitrep', to: 'all' }]]);
});

test.each([
  [['--name', 'relief.local'], '--name is for serving phones. Add --field.'],
  [['--field', '--name', '192.168.1.5'], 'expected a host name'],
  [['--field', '--cert', 'package.json'], 'package.json is not a certificate in PEM form.'],
])('gateway %j is refused, and leaves no folder or key', async (args, message) => {
  const data = join(scratch(), 'gateway');
  const env = { MIDGE_PASSPHRASE: 'four quite random words' };
  const { code, stderr } = await midge(['gateway', '--data', data, ...ON_LOOPBACK, ...args], { env });
  expect([code, stderr, existsSync(data)]).toEqual([1, expect.stringContaining(message), false]);
});
