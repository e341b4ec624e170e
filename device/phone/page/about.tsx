import type { JSX } from 'preact';
import { RELEASE } from '../../../runtime/base/release.ts';
import type { PhoneView } from '../node/phone.ts';
import { CodeReader } from './code-reader.tsx';
import { attempt } from './connection.ts';
import { eraseAndRestart } from './erasing.ts';
import { Button, Facts, GatewayAddress } from './frame.tsx';
import { isDataKept, offlineCopy } from './installation.ts';
import { dropInvitation, invitation, typedName } from './invitation.ts';
import { isOutOfReach } from './network-help.tsx';
import { checkNoneCarried, SaveReports, SendReportFile } from './report-files.tsx';

export function About({ view, unsent }: { readonly view: PhoneView; readonly unsent: number }): JSX.Element {
  const erase = async (): Promise<void> => {
    checkNoneCarried();
    const loss = unsent > 0 ? ` Drafts and reports that have not been delivered will be lost: ${unsent}.` : '';
    if (!confirm(`Erase Midge's data on this phone? It will have to join again.${loss}`)) return;
    dropInvitation();
    typedName.set(undefined);
    await eraseAndRestart();
  };
  return (
    <>
      <Facts
        facts={[
          ['Name', view.name],
          ['Gateway', <GatewayAddress key="address" />],
          ['Opens offline', offlineCopy.value === 'kept' ? 'Yes' : 'Not yet'],
          ['Storage', isDataKept.value ? 'Kept until you erase it' : 'The browser may clear it if space runs out'],
          ['Apps', view.apps.join(', ') || 'None yet'],
          ['Fleet key', view.root],
          ['Release', RELEASE],
        ]}
      />
      <h2>If the gateway is gone</h2>
      <p>The coordinator can take in a file of reports, and so can the new gateway's app. None counts twice.</p>
      <SaveReports view={view} />
      <SendReportFile />
      {isOutOfReach(view) && !invitation.value && (
        <>
          <h2>Join another gateway</h2>
          <CodeReader />
        </>
      )}
      <Button kind="danger" onClick={() => attempt(erase)}>
        Erase this phone
      </Button>
    </>
  );
}
