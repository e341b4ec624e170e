import { signal } from '@preact/signals';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { OutcomeUnknown } from '../../client/client.ts';
import { api, NoAnswer, session, UnknownSecret } from './api.ts';
import { clearLocation } from './navigation.ts';
import { RETRY_GAP } from './polling.ts';
import { clearEveryTab, clearThisTab, SIGN_OUTS, tabSignal } from './tab-storage.ts';

/** How many signed-out sessions the gateway has not ended yet. */
export const sessionsToEnd = signal(0);

const lastTokenName = tabSignal<string | null>('holder', null);

// Another tab has signed out, and this one's address may hold a search.
addEventListener('storage', ({ key }) => key === SIGN_OUTS && clearLocation());

/** Trades a link's code, or a token, for a session. */
export async function signIn(proof: string, refusal: string): Promise<void> {
  if (!/^[\x21-\x7e]+$/.test(proof)) throw new MidgeError('denied', refusal);
  const { secret } = await api.call('POST', 'console/session', {}, { secret: proof }).catch((error) => {
    if (error instanceof OutcomeUnknown) throw new NoAnswer();
    throw error instanceof UnknownSecret ? new MidgeError('denied', refusal) : error;
  });
  session.value = secret;
}

/** Drafts outlast a session that expires, but only for the same token. */
export function noteTokenName(name: string): void {
  if ((lastTokenName.peek() ?? name) !== name) clearThisTab();
  lastTokenName.value = name;
}

/** Signs out at once. The secret stays only in this page's memory, until the gateway has ended the session. */
export function signOut(): void {
  const secret = session.value;
  session.value = null;
  clearLocation();
  clearEveryTab();
  if (secret === null) return;
  sessionsToEnd.value++;
  endSession(secret);
}

function endSession(secret: string): void {
  const ended = (): void => void sessionsToEnd.value--;
  api
    .call('DELETE', 'console/session', {}, { secret })
    .then(ended, (error) => (error instanceof UnknownSecret ? ended() : setTimeout(endSession, RETRY_GAP, secret)));
}
