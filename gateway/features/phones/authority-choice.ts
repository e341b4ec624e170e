import { type Authority, certificateAt, createAuthority, firstDayOf } from './authority.ts';

export interface AuthorityChoice {
  readonly authority: Authority;
  readonly certificate: string;
  /** The new list of authorities to store, if it has changed. */
  readonly kept?: readonly Authority[];
  readonly notice?: string;
}

/**
 * Picks the authority to serve phones under. The clock may be wrong now, or may have been when one was made, and a
 * new authority means setting up every phone again. So one that phones may trust is never thrown away.
 * @param stored oldest first
 */
export async function chooseAuthority(
  name: string,
  stored: readonly Authority[],
  now: number,
  hasPhones: boolean,
): Promise<AuthorityChoice> {
  for (const authority of stored) {
    const certificate = certificateAt(authority, now);
    if (certificate) return { authority, certificate };
  }
  const early = stored.find((authority) => firstDayOf(authority) > now);
  // Phones have accepted its certificate, so it is valid by their clocks.
  if (early && hasPhones) {
    const [today, first] = [now, firstDayOf(early)].map((time) => new Date(time).toISOString().slice(0, 10));
    const notice = `this computer's clock says ${today}, but phones have joined under a certificate that begins on ${first}. Check the clock. If it is right, and phones refuse the certificate, start with a new --name.`;
    return { authority: early, certificate: early.certificates[0] as string, notice };
  }
  const authority = await createAuthority(name, now);
  const notice = early
    ? 'the certificate authority was made while the clock was ahead. No phone has joined, so there is a new one.'
    : "the certificate authority has run out, so every phone must trust a new one. If this computer's clock is wrong, set it and start again, and the old one is back.";
  const kept = [...stored.filter((other) => other !== early), authority];
  return {
    authority,
    certificate: certificateAt(authority, now) as string,
    kept,
    ...(stored.length > 0 && { notice }),
  };
}
