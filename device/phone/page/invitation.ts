import { signal } from '@preact/signals';
import { MidgeError } from '../../../runtime/errors.ts';
import { type JoinToken, parseJoinToken } from '../../../runtime/link/join-token.ts';
import { attempt } from './connection.ts';

/* The join code, between its scan and its use. Where an installed app shares the browser's storage, it finds it there. */

const KEY = 'midge-invitation';

export const invitation = signal<JoinToken | undefined>(undefined);

/** @param text the address in a QR code, or the token in it */
export function takeInvitation(text: string): void {
  const token = text.slice(text.indexOf('#') + 1);
  try {
    invitation.value = parseJoinToken(token);
  } catch {
    throw new MidgeError('bad-input', "That is not a whole join code. It is the last code on the gateway's screen.");
  }
  localStorage.setItem(KEY, token);
}

export function dropInvitation(): void {
  invitation.value = undefined;
  localStorage.removeItem(KEY);
}

export function watchForInvitations(): void {
  const look = (): void => {
    const text = location.hash || localStorage.getItem(KEY);
    // So that a bookmark or a shared address does not carry it.
    history.replaceState(history.state, '', location.pathname);
    if (text) void attempt(async () => takeInvitation(text));
  };
  addEventListener('hashchange', look);
  look();
}
