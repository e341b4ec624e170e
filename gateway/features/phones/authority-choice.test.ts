import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { DAY } from '../../../runtime/base/units.ts';
import { createAuthority } from './authority.ts';
import { chooseAuthority } from './authority-choice.ts';

const NOW = Date.UTC(2030, 0);
const YEAR = 365 * DAY;
const choose = (stored, now, hasPhones = true) => chooseAuthority('relief.local', stored, now, hasPhones);

function isGoodAt(time, { authority, certificate }) {
  const [root, leaf] = [authority.root, certificate].map((pem) => new X509Certificate(pem));
  const isCurrent = ({ validFrom, validTo }) => Date.parse(validFrom) <= time && time <= Date.parse(validTo);
  return leaf.verify(root.publicKey) && [root, leaf].every(isCurrent);
}

/** As 0.1.0 made them, it has no certificate for the time before it was made. */
async function madeAhead() {
  const authority = await createAuthority('relief.local', NOW);
  const certificates = authority.certificates.filter((pem) => Date.parse(new X509Certificate(pem).validFrom) > NOW);
  return { ...authority, certificates };
}

test.each([40 * DAY, 20 * YEAR, -40 * DAY, -4 * YEAR])(
  'an authority that was made with the clock out by %i ms serves on once it is right',
  async (error) => {
    const first = await choose([], NOW + error);
    const second = await choose(first.kept, NOW);
    expect([second.authority.root, second.kept, second.notice]).toEqual([first.authority.root, undefined, undefined]);
    expect(isGoodAt(NOW, second)).toBe(true);
  },
);

test('phones take the certificate while the clock is up to eight months out', async () => {
  const { kept } = await choose([], NOW);
  for (let days = -240; days <= 240; days += 40) expect(isGoodAt(NOW, await choose(kept, NOW + days * DAY))).toBe(true);
});

test('a start with the clock past its end does not cost the authority that phones trust', async () => {
  const first = await choose([], NOW);
  const late = await choose(first.kept, NOW + 30 * YEAR);
  expect([isGoodAt(NOW + 30 * YEAR, late), late.notice]).toEqual([true, expect.stringContaining('has run out')]);
  expect((await choose(late.kept, NOW)).authority.root).toBe(first.authority.root);
});

test('one that has not begun is replaced for good if no phone has joined, and kept if one has', async () => {
  const early = await madeAhead();
  const replaced = await choose([early], NOW, false);
  expect([isGoodAt(NOW, replaced), replaced.kept]).toEqual([true, [replaced.authority]]);
  expect(await choose([early], NOW)).toMatchObject({
    authority: early,
    notice: expect.stringContaining('Check the clock'),
  });
});

test.each([true, false])('a clock in 1970 is refused, and replaces nothing (phones: %s)', async (hasPhones) => {
  for (const stored of [[], [await madeAhead()]])
    await expect(choose(stored, 0, hasPhones)).rejects.toThrow("this computer's clock says 1970-01-01");
});
