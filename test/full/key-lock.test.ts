import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generateKeyFiles, readSecretKey } from '../../cli/keys/key-files.ts';
import { scratch } from '../support/command.ts';
import { ON_LOOPBACK } from '../support/field-gateway.ts';
import { program } from '../support/programs.ts';
import { inTerminal, MIDGE_COMMAND } from '../support/pseudo-terminal.ts';

test('OpenSSL opens a locked key, and finds scrypt at its full cost', () => {
  const key = join(scratch(), 'fleet.key');
  const openssl = (...args) => execFileSync(program('openssl'), [...args, '-in', key], { encoding: 'utf8' });
  generateKeyFiles(key, 'quelques mots déjà');
  expect(openssl('pkey', '-pubout', '-passin', 'pass:quelques mots déjà')).toBe(readFileSync(`${key}.pub`, 'utf8'));
  const fields = [...openssl('asn1parse').matchAll(/(?:OBJECT|INTEGER) +:(.*)/g)].map(([, value]) => value);
  expect(fields).toEqual(['PBES2', 'scrypt', '4000', '08', '08', 'aes-256-cbc']);
});

test('at a terminal, day one asks for a passphrase twice, and does not show it', async () => {
  const data = join(scratch(), 'gateway');
  const command = `${MIDGE_COMMAND} gateway --field --json --phone-port 0 --data ${data} ${ON_LOOPBACK.join(' ')}`;
  const terminal = inTerminal(command, {}, { rows: 60 });
  for (const question of [/fleet's new key/, /again/]) {
    await terminal.shows(question);
    terminal.type('plenty of words here\r');
  }
  await terminal.shows(/"phones"/);
  expect(terminal.text()).not.toContain('plenty');
  expect(readSecretKey(join(data, 'fleet.key'), 'plenty of words here')).toHaveLength(32);
  terminal.type('\x03');
  await terminal.ended;
});
