import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { PhoneView } from '../node/phone.ts';
import { complain, condition, dropComplaint, phone, ui, useAnswer } from './connection.ts';
import { Button, Frame } from './frame.tsx';
import { askToKeepData, fetchRelease, isOutdated } from './installation.ts';
import { Joining } from './joining.tsx';
import { place } from './places.ts';
import { Sheet } from './sheet.tsx';
import { Tabs } from './tabs.tsx';

export function App(): JSX.Element | null {
  const { value } = condition;
  if (value === 'starting') return null;
  if (value === 'running') return <Running />;
  if (value === 'displaced') {
    return (
      <Halt
        title="Open in another window"
        text="Midge runs in one window at a time. Nothing is lost."
        action="Use it here"
      />
    );
  }
  return <Halt title="Midge has stopped" text={value.failure} action="Start again" />;
}

export function Halt({ title, text, action }: Record<'title' | 'text' | 'action', string>): JSX.Element {
  const restart = (
    <Button kind="primary" onClick={() => location.reload()}>
      {action}
    </Button>
  );
  return (
    <Frame title={title} footer={restart}>
      <p class="empty">{text}</p>
    </Frame>
  );
}

function Running(): JSX.Element | null {
  const answer = useAnswer(async () => ({ view: await phone.view() }));
  const view = answer?.view;
  // Look for a new release when the link returns or is refused, since an upgrade restarts the gateway.
  useEffect(() => void fetchRelease(), [view?.isOnline, view?.turnedAway]);
  const mayRestart = answer !== undefined && isOutdated.value && place.value.sheet === undefined;
  useEffect(() => {
    if (mayRestart) Promise.resolve(view && ui.saved()).then(() => location.reload(), complain);
  }, [mayRestart]);
  // Clear the error once storage works again.
  useEffect(() => (view?.trouble ? dropComplaint : undefined), [view?.trouble]);
  if (!answer) return null;
  return view?.hasJoined ? <Joined view={view} /> : <Joining view={view} />;
}

function Joined({ view }: { readonly view: PhoneView }): JSX.Element {
  const { tab, sheet } = place.value;
  useEffect(() => void askToKeepData(), []);
  return sheet === undefined ? <Tabs tab={tab} view={view} /> : <Sheet key={sheet} id={sheet} view={view} />;
}
