import type { JSX } from 'preact';
import { RELEASE } from '../../../runtime/release.ts';
import type { PhoneView } from '../node/phone.ts';
import { attempt, phone } from './connection.ts';
import { Button, Facts } from './frame.tsx';
import { isDataKept, offlineCopy } from './installation.ts';
import { showTab } from './places.ts';

export function About({ view, unsent }: { readonly view: PhoneView; readonly unsent: number }): JSX.Element {
  const erase = async (): Promise<void> => {
    const loss = unsent > 0 ? ` Drafts and reports that have not been delivered will be lost: ${unsent}.` : '';
    if (!confirm(`Erase Midge's data on this phone? It will have to join again.${loss}`)) return;
    await phone.erase();
    showTab('report');
    location.reload();
  };
  return (
    <>
      <Facts
        facts={[
          ['Name', view.name],
          ['Gateway', location.host],
          ['Opens offline', offlineCopy.value === 'kept' ? 'Yes' : 'Not yet'],
          ['Storage', isDataKept.value ? 'Kept until you erase it' : 'The browser may clear it if space runs out'],
          ['Apps', view.apps.join(', ') || 'None yet'],
          ['Fleet key', view.root],
          ['Release', RELEASE],
        ]}
      />
      <Button kind="danger" onClick={() => attempt(erase)}>
        Erase this phone
      </Button>
    </>
  );
}
