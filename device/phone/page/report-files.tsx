import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { messageOf, refuse } from '../../../runtime/base/errors.ts';
import type { PhoneView } from '../node/phone.ts';
import { attempt, phone, useAnswer } from './connection.ts';
import { Button, Notice } from './frame.tsx';
import { storedText } from './stored.ts';

const CARRIED = 'midge-carried-reports';
/** The reports of a phone that is moving to another gateway, from before it is erased until it has joined. */
const carriedReports = storedText(CARRIED);

/** Stores them for the next load of the page. This load would find them in the outbox, and drop them before the erasure. */
export const carryReports = (text: string): void => localStorage.setItem(CARRIED, text);

export function checkNoneCarried(): void {
  if (carriedReports.value !== undefined) refuse('First save the reports for the former gateway, and remove them.');
}

function download(text: string, name: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: `midge-${name}.json` }).click();
}

export function SaveReports({ view }: { readonly view: PhoneView }): JSX.Element | null {
  const file = useAnswer(() => phone.reportFile());
  if (!file?.count) return null;
  const save = async (): Promise<void> => download((await phone.reportFile()).text, view.name);
  return <Button onClick={() => attempt(save)}>Save undelivered reports as a file ({file.count})</Button>;
}

export function SendReportFile(): JSX.Element {
  const [outcome, setOutcome] = useState('');
  const send = async (picker: HTMLInputElement): Promise<void> => {
    const text = await picker.files?.[0]?.text();
    picker.value = '';
    setOutcome('');
    if (text === undefined) return;
    const added = await phone.sendReportFile(text);
    setOutcome(added > 0 ? `Reports added to the outbox: ${added}.` : 'The outbox has all of those already.');
  };
  return (
    <>
      <label class="button">
        Send reports from a file
        <input type="file" onChange={({ currentTarget }) => attempt(() => send(currentTarget))} />
      </label>
      {outcome && <p role="status">{outcome}</p>}
    </>
  );
}

/** Puts the carried reports in the outbox once the phone has joined. Until that is done, they can be saved. */
export function CarriedReports({ hasJoined }: { readonly hasJoined: boolean }): JSX.Element | null {
  const text = carriedReports.value;
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    if (!hasJoined || text === undefined) return;
    phone.sendReportFile(text).then(
      () => carriedReports.set(undefined),
      (error) => setProblem(messageOf(error)),
    );
  }, [hasJoined, text]);
  if (text === undefined || (hasJoined && !problem)) return null;
  const forget = (): unknown => confirm('Has the coordinator got these reports?') && carriedReports.set(undefined);
  return (
    <Notice title="Reports for the former gateway">
      {problem ?? 'They go to the new one when this phone joins it under the same name.'}
      <Button onClick={() => download(text, 'reports')}>Save them as a file</Button>
      {problem && <Button onClick={forget}>Remove them</Button>}
    </Notice>
  );
}
