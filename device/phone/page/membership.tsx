import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import type { PhoneView } from '../node/phone.ts';
import { CodeReader } from './code-reader.tsx';
import { attempt, phone } from './connection.ts';
import { Button, Notice } from './frame.tsx';
import { dropInvitation, invitation } from './invitation.ts';
import { REFUSALS } from './refusals.ts';

/** For a phone that has joined: says if its gateway turns it away, and lets it join again with all that it holds. */
export function Membership({ view }: { readonly view: PhoneView }): JSX.Element | null {
  const { refusal, isOnline, gateway } = view;
  const token = invitation.value;
  const isForAnother = token !== undefined && fingerprintOf(token.gatewayKey) !== gateway;
  // A phone that is still welcome must not change its key because somebody scanned the poster again.
  useEffect(() => {
    if (isOnline && token) dropInvitation();
  }, [isOnline, token]);

  if (isForAnother) {
    return (
      <Notice title="That code is for another gateway">
        To join that one, first erase this phone, under Phone.
        <Button onClick={dropInvitation}>Stay with this one</Button>
      </Notice>
    );
  }
  if (!refusal) return null;
  const rejoin = token && (
    <Button kind="primary" onClick={() => attempt(() => phone.join(token, view.name).finally(dropInvitation))}>
      Join again
    </Button>
  );
  return (
    <Notice title="Reports are waiting on this phone">
      {REFUSALS[refusal]}
      {refusal !== 'protocol' && refusal !== 'cloned' && (rejoin ?? <CodeReader />)}
    </Notice>
  );
}
