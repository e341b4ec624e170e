import type { Refusal } from '../../../runtime/link/greetings.ts';
import type { JoinToken } from '../../../runtime/link/join-token.ts';

const ASK = 'Ask the coordinator for a new code.';

/** Why the gateway turns a phone away, for somebody who has no command line. */
export const REFUSALS: Readonly<Record<Refusal, string>> = {
  unknown: `The gateway does not know this phone or its code. ${ASK}`,
  spent: `This code has been used up. ${ASK}`,
  expired: `This code has expired. ${ASK}`,
  removed: `This phone has been removed from the fleet. ${ASK}`,
  cloned:
    "Another phone holds a copy of this one's data. On one of them, under Phone, save the reports as a file. Then erase it, and join again.",
  'name-taken': 'Another phone has that name. Choose another.',
  protocol: 'The gateway has a newer release, which this app is fetching.',
};

export const wrongNameIn = (token: JoinToken, name: string): string =>
  `That code is for ${token.isShared ? `names that begin with ${token.name}-` : token.name}, and this phone is ${name}. ${ASK}`;
