import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generateKeyFiles } from '../../cli/keys.ts';
import { scratch } from '../support/command.ts';
import { program } from '../support/programs.ts';

test('OpenSSL opens a locked key, and finds scrypt at its full cost', () => {
  const key = join(scratch(), 'fleet.key');
  const openssl = (...args) => execFileSync(program('openssl'), [...args, '-in', key], { encoding: 'utf8' });
  generateKeyFiles(key, 'quelques mots déjà');
  expect(openssl('pkey', '-pubout', '-passin', 'pass:quelques mots déjà')).toBe(readFileSync(`${key}.pub`, 'utf8'));
  const fields = [...openssl('asn1parse').matchAll(/(?:OBJECT|INTEGER) +:(.*)/g)].map(([, value]) => value);
  expect(fields).toEqual(['PBES2', 'scrypt', '4000', '08', '08', 'aes-256-cbc']);
});
