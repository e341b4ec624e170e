import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readOwnCertificate } from '../../gateway/features/phones/own-certificate.ts';
import { midge, scratch } from '../support/command.ts';
import { fieldGateway } from '../support/field-gateway.ts';
import { certificate, program } from '../support/programs.ts';

test("OpenSSL reads the authority as limited to the gateway's name", async () => {
  const { root, name } = await fieldGateway();
  const extensions = 'basicConstraints,extendedKeyUsage,nameConstraints';
  const text = execFileSync(program('openssl'), ['x509', '-noout', '-ext', extensions], { input: root.toString() });
  expect(
    String(text)
      .trim()
      .split(/\n\s*/)
      .map((line) => line.trim()),
  ).toEqual([
    'X509v3 Basic Constraints: critical',
    'CA:TRUE, pathlen:0',
    'X509v3 Extended Key Usage:',
    'TLS Web Server Authentication',
    'X509v3 Name Constraints: critical',
    'Permitted:',
    `DNS:${name}`,
    'Excluded:',
    'IP:0.0.0.0/0.0.0.0',
    'IP:0:0:0:0:0:0:0:0/0:0:0:0:0:0:0:0',
  ]);
});

test('an existing certificate is used and remembered, and a change of name is warned of', async () => {
  const { cert, key } = certificate('DNS:*.relief.example,DNS:relief.example');
  const ca = readFileSync(cert);
  const first = await fieldGateway(['--phone-port', '0', '--cert', cert, '--cert-key', key]);
  expect([first.name, first.setup, (await first.get('/phone/', { ca })).status]).toEqual([
    'relief.example',
    undefined,
    200,
  ]);
  await first.kill();
  const second = await fieldGateway([], first.data);
  expect([second.url, (await second.get('/phone/', { ca })).status]).toEqual([first.url, 200]);
  await second.kill();
  const third = await fieldGateway(['--no-cert', '--name', 'Relief.local'], first.data);
  expect((await third.get('/phone/')).status).toBe(200);
  await third.printed(/phones that joined at https:\/\/relief.example:\d+\/phone\/ cannot send/);
});

test('a certificate that phones would refuse is refused with the cause', () => {
  const [named, wild, bare] = [certificate('DNS:relief.example'), certificate('DNS:*.relief.example'), certificate()];
  const now = Date.now();
  expect(() => readOwnCertificate({ ...named, key: wild.key }, now)).toThrow('is not the key of the first certificate');
  expect(() => readOwnCertificate({ ...named, key: named.cert }, now)).toThrow('is not a private key');
  expect(() => readOwnCertificate(named, now + 3 * 86_400_000)).toThrow('Renew it');
  expect(() => readOwnCertificate(named, now, 'other.example')).toThrow('is for relief.example. Give a --name');
  expect(() => readOwnCertificate(wild, now)).toThrow('Give a --name');
  expect(() => readOwnCertificate(bare, now)).toThrow('has no DNS name');
  expect(readOwnCertificate(wild, now, undefined, 'a.relief.example').name).toBe('a.relief.example');
});

test('a fleet that has its own key gets sitrep only once that key is given', async () => {
  const key = join(scratch(), 'fleet.key');
  await midge(['keygen', key]);
  const first = await fieldGateway(['--phone-port', '0', '--trust', `${key}.pub`]);
  await first.printed(/sitrep is not deployed: the fleet's private key is not here/);
  await first.kill();
  const second = await fieldGateway(['--key', key], first.data);
  expect(await second.run('rollout', 'list')).toMatchObject([[{ agent: 'sitrep' }]]);
});

test('one address cannot take all the connections for phones', async () => {
  const gateway = await fieldGateway();
  const target = { host: '127.0.0.1', port: Number(new URL(gateway.url).port), localAddress: '127.0.0.2' };
  const sockets = Array.from({ length: 520 }, () => connect(target).resume());
  await expect.poll(() => sockets.filter(({ closed }) => !closed).length).toBe(512);
  expect((await gateway.get('/phone/')).status).toBe(200);
  for (const socket of sockets) socket.destroy();
});
