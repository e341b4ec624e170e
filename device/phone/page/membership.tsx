import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { fingerprintOf } from '../../../runtime/bundle/signed.ts';
import { admitsName } from '../../../runtime/link/join-token.ts';
import type { PhoneView } from '../node/phone.ts';
import { CodeReader } from './code-reader.tsx';
import { attempt, phone } from './connection.ts';
import { Button, Notice } from './frame.tsx';
import { dropInvitation, invitation } from './invitation.ts';
import { OtherGateway } from './other-gateway.tsx';
import { REFUSALS, wrongNameIn } from './refusals.ts';

const WAITING = 'Reports are waiting on this phone';

/** For a phone that has joined: says if its gateway turns it away or is gone, and lets it join again with its reports. */
export function Membership({ view }: { readonly view: PhoneView }): JSX.Element | null {
  const { turnedAway, isOnline, gateway, meetsAnotherGateway } = view;
  const given = invitation.value;
  const isForAnother = given !== undefined && fingerprintOf(given.token.gatewayKey) !== gateway;
  // A phone that is still welcome must not change its key because somebody scanned the poster again.
  useEffect(() => {
    if (isOnline && given && !isForAnother) dropInvitation();
  }, [isOnline, given, isForAnother]);

  if (isForAnother) return <OtherGateway invitation={given} view={view} />;
  if (meetsAnotherGateway) {
    return (
      <Notice title="Another gateway has taken this one's place">
        Reports stay on this phone. To hand them to the new gateway, scan its join code.
        <CodeReader />
      </Notice>
    );
  }
  if (!turnedAway) return null;
  if (turnedAway === 'protocol' || turnedAway === 'cloned')
    return <Notice title={WAITING}>{REFUSALS[turnedAway]}</Notice>;
  if (!given || !admitsName(given.token, view.name)) {
    return (
      <Notice title={WAITING}>
        {given ? wrongNameIn(given.token, view.name) : REFUSALS[turnedAway]}
        <CodeReader />
      </Notice>
    );
  }
  return (
    <Notice title={WAITING}>
      With this code, the phone can ask to be let in again.
      <Button kind="primary" onClick={() => attempt(() => phone.join(given.token, view.name).finally(dropInvitation))}>
        Join again
      </Button>
    </Notice>
  );
}
