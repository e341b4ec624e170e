import { computed } from '@preact/signals';
import { attempt as tryTo } from '../../../runtime/base/attempt.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { type JoinToken, parseJoinToken } from '../../../runtime/link/join-token.ts';
import { attempt } from './connection.ts';
import { storedText } from './stored.ts';

/* Stores the join code between its scan and its use, so that an installed app that shares the storage finds it. */

export interface Invitation {
  readonly token: JoinToken;
  /** The code's address, if that is not this app's. Each gateway serves its own app, which has its own storage. */
  readonly elsewhere: URL | undefined;
}

const code = storedText('midge-invitation');

export const invitation = computed(() => (code.value === undefined ? undefined : invitationIn(code.value)));
export const typedName = storedText('midge-name');

function invitationIn(text: string): Invitation | undefined {
  const { value: token } = tryTo(() => parseJoinToken(text.slice(text.indexOf('#') + 1)));
  const url = addressIn(text);
  return token && { token, elsewhere: url?.origin === location.origin ? undefined : url };
}

function addressIn(text: string): URL | undefined {
  try {
    return text.startsWith('https://') ? new URL(text) : undefined;
  } catch {
    return undefined;
  }
}

/** @param text the address in a QR code, or the token in it */
export function takeInvitation(text: string): void {
  if (!invitationIn(text.trim())) {
    throw new MidgeError('bad-input', "That is not a whole join code. It is the last code on the gateway's screen.");
  }
  code.set(text.trim());
}

export const dropInvitation = (): void => code.set(undefined);

export function watchForInvitations(): void {
  const look = (): void => {
    const text = location.hash;
    // Remove the token from the address, so that a bookmark or a shared link does not carry it.
    history.replaceState(history.state, '', location.pathname);
    if (text) void attempt(async () => takeInvitation(text));
  };
  addEventListener('hashchange', look);
  look();
}
