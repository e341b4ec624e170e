import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { refuse } from '../../../runtime/base/errors.ts';
import { admitsName, type JoinToken } from '../../../runtime/link/join-token.ts';
import type { PhoneView } from '../node/phone.ts';
import { attempt, phone, ui } from './connection.ts';
import { eraseAndRestart } from './erasing.ts';
import { Button, Notice } from './frame.tsx';
import { dropInvitation, type Invitation, typedName } from './invitation.ts';
import { wrongNameIn } from './refusals.ts';
import { carryReports, checkNoneCarried, SaveReports } from './report-files.tsx';

interface Props {
  readonly invitation: Invitation;
  readonly view: PhoneView;
}

/** For a phone that has joined one gateway, and is given the code of another. */
export function OtherGateway(props: Props): JSX.Element {
  // The user may have scrolled down to give the code.
  useEffect(() => document.querySelector('main')?.scrollTo(0, 0), []);
  return (
    <Notice title="That code is for another gateway">
      <WayThere {...props} />
      <Button onClick={dropInvitation}>Stay with this one</Button>
    </Notice>
  );
}

function WayThere({ invitation: { token, elsewhere }, view }: Props): JSX.Element {
  if (elsewhere) {
    return (
      <>
        It has its own app. To take this phone's undelivered reports there:
        <ol>
          <li>Send any drafts, and save the reports as a file.</li>
          <li>Trust that gateway by its first code, open its app, and join as {view.name}.</li>
          <li>There, under Phone, tap "Send reports from a file".</li>
        </ol>
        <SaveReports view={view} />
        <OpenApp address={elsewhere} />
      </>
    );
  }
  if (!view.meetsAnotherGateway) {
    return (
      <>
        It does not answer at this app's address. If it has taken this one's place, trust it by its first code.
        <SaveReports view={view} />
      </>
    );
  }
  return (
    <>
      This phone can move to it, with the reports that have not been delivered.
      <Button kind="primary" onClick={() => attempt(() => move(token, view.name))}>
        Move to that gateway
      </Button>
    </>
  );
}

export function OpenApp({ address }: { readonly address: URL }): JSX.Element {
  return (
    <a class="button primary" href={address.href} target="_blank" rel="noreferrer">
      Open the other gateway's app
      <small>{address.host}</small>
    </a>
  );
}

/** Apps and their data were signed for and placed by the former gateway, so only the reports go along. */
async function move(token: JoinToken, name: string): Promise<void> {
  if (!admitsName(token, name)) refuse(wrongNameIn(token, name));
  checkNoneCarried();
  const [drafts, outbox] = await Promise.all([ui.drafts(), ui.outbox()]);
  if (drafts.length > 0) refuse('Send or discard the drafts first. Sending needs no gateway.');
  if (outbox.some(({ status }) => status === 'waiting')) refuse('A form in the outbox is still waiting for its app.');
  if (!confirm('Move to that gateway? Undelivered reports go along. All else in this app is erased.')) return;
  await ui.saved();
  const { count, text } = await phone.reportFile();
  if (count > 0) carryReports(text);
  typedName.set(name.slice(token.name.length + 1));
  await eraseAndRestart();
}
