import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { DAY } from '../../../runtime/base/units.ts';
import { certificateAt, createAuthority } from './authority.ts';

const MADE = Date.UTC(2030, 0);
const authority = await createAuthority('relief.local', MADE);

test('for ten years there is a certificate that an iPhone takes, with a month behind it and a year ahead', () => {
  const root = new X509Certificate(authority.root);
  for (let now = MADE; now < MADE + 3650 * DAY; now += 73 * DAY) {
    const certificate = new X509Certificate(certificateAt(authority, now));
    const [from, to] = [certificate.validFrom, certificate.validTo].map(Date.parse);
    expect([certificate.verify(root.publicKey), certificate.subjectAltName]).toEqual([true, 'DNS:relief.local']);
    expect([now - from >= 30 * DAY, to - now > 365 * DAY, to - from <= 825 * DAY]).toEqual([true, true, true]);
  }
  expect(certificateAt(authority, MADE + 12 * 365 * DAY)).toBeUndefined();
});

test('a clock that has not been set is named as the cause', async () => {
  await expect(createAuthority('relief.local', 0)).rejects.toThrow("this computer's clock says 1970-01-01");
  expect(() => certificateAt(authority, 0)).toThrow("this computer's clock says 1970-01-01");
});
