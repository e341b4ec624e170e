import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { isName } from '../../../runtime/acl/address.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { toHex } from '../../../runtime/encoding/bytes.ts';
import { inviteIdOf } from '../../../runtime/link/join-token.ts';
import type { PhoneView } from '../node/phone.ts';
import { CodeReader } from './code-reader.tsx';
import { attempt, phone } from './connection.ts';
import { Button, Frame, GatewayAddress, Notice } from './frame.tsx';
import { installOffer, isInstalled, wasJustInstalled } from './installation.ts';
import { dropInvitation, type Invitation, invitation, typedName } from './invitation.ts';
import { NetworkHelp } from './network-help.tsx';
import { OpenApp } from './other-gateway.tsx';
import { REFUSALS } from './refusals.ts';
import { CarriedReports } from './report-files.tsx';

/** Install, get a code, take a name. Joining comes last, since an installed app may not see what the browser stored. */
export function Joining({ view }: { readonly view: PhoneView | undefined }): JSX.Element {
  const [staysInBrowser, setStaysInBrowser] = useState(false);
  const hasBegun = view !== undefined || staysInBrowser || typedName.value !== undefined;
  if (!hasBegun && !isInstalled.value) return <Install onSkip={() => setStaysInBrowser(true)} />;
  if (invitation.value) return <Naming invitation={invitation.value} view={view} />;
  return (
    <Frame title="Join a gateway" footer={null}>
      <p class="empty">Scan the join code on the gateway's screen.</p>
      <CodeReader />
      <CarriedReports hasJoined={false} />
    </Frame>
  );
}

function Install({ onSkip }: { readonly onSkip: () => void }): JSX.Element {
  const offer = installOffer.value;
  const install = offer && !wasJustInstalled.value && (
    <Button kind="primary" onClick={() => attempt(() => offer.prompt())}>
      Install
    </Button>
  );
  return (
    <Frame title="Install Midge" footer={install}>
      <img class="logo" src="icon.png" alt="" />
      <p>Put Midge on the home screen, and open it from there to join. It then takes reports with no network.</p>
      {wasJustInstalled.value ? (
        <p class="card">
          <strong>Installed.</strong> Now open Midge from the home screen.
        </p>
      ) : (
        <ul class="card">
          <li>
            <strong>Android:</strong> tap {offer ? 'Install' : 'the menu, then Add to Home screen'}.
          </li>
          <li>
            <strong>iPhone:</strong> tap Share, then Add to Home Screen. The app asks for the code again.
          </li>
        </ul>
      )}
      <Button onClick={onSkip}>Use it in the browser instead</Button>
    </Frame>
  );
}

interface NamingProps {
  readonly invitation: Invitation;
  readonly view: PhoneView | undefined;
}

function Naming({ invitation: { token, elsewhere }, view }: NamingProps): JSX.Element {
  const typed = typedName.value ?? '';
  const [fallback] = useState(() => toHex(crypto.getRandomValues(new Uint8Array(3))));
  const name = token.isShared ? `${token.name}-${nameFrom(typed) || fallback}` : token.name;
  const join = async (): Promise<void> => {
    if (!isName(name)) throw new MidgeError('bad-input', 'Use letters from A to Z and digits, or leave it empty.');
    await phone.join(token, name);
  };
  const buttons = (
    <>
      <Button onClick={dropInvitation}>Back</Button>
      <Button kind="primary" onClick={() => attempt(join)}>
        Join
      </Button>
    </>
  );
  return (
    <Frame title="Join a gateway" footer={buttons}>
      {token.isShared && (
        <label class="question">
          Your name or call sign
          <input
            value={typed}
            maxLength={40}
            onInput={({ currentTarget }) => attempt(async () => typedName.set(currentTarget.value))}
          />
        </label>
      )}
      <p>
        The coordinator will see this phone as <strong>{name}</strong>.
      </p>
      {view?.invite === inviteIdOf(token.secret) && view.name === name && <Outcome view={view} elsewhere={elsewhere} />}
      <CarriedReports hasJoined={false} />
    </Frame>
  );
}

function Outcome({ view, elsewhere }: { readonly view: PhoneView; readonly elsewhere: URL | undefined }): JSX.Element {
  if (view.meetsAnotherGateway) {
    return (
      <Notice title="That code is for another gateway">
        This app belongs to <GatewayAddress />. Go back, and scan the code on its screen.
        {elsewhere && <OpenApp address={elsewhere} />}
      </Notice>
    );
  }
  if (view.turnedAway) return <Notice title="Not joined">{REFUSALS[view.turnedAway]}</Notice>;
  return <NetworkHelp title="Calling the gateway. If this goes on:" />;
}

/** `José M.` becomes `jose-m`. Other scripts are left in, to be refused and not dropped. */
const nameFrom = (typed: string): string =>
  (
    typed
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  ).join('-');
