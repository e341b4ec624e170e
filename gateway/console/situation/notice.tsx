import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatLabels } from '../../../runtime/node/api/caller.ts';
import { useIdentity } from '../data/identity.ts';
import { linkTo, useLocation } from '../data/navigation.ts';
import { Back, Heading } from '../parts/page.tsx';
import { counted } from '../parts/text.tsx';
import { TextForm } from '../parts/text-form.tsx';

export function NoticePanel(): JSX.Element {
  const [reached, setReached] = useState<number>();
  const audience = formatLabels(useIdentity().labels) || 'everyone';
  return (
    <article class="scroll sheet" onInput={() => setReached(undefined)}>
      <Back to={linkTo('reports', undefined, useLocation().query)}>Reports</Back>
      <Heading>Notice to {audience}</Heading>
      <p class="muted">It goes to the inbox of each device, and waits for those that are offline.</p>
      <TextForm
        label="Notice"
        action={`Send to ${audience}`}
        id="notices"
        post={(send, text) => send('POST', 'notices', { text })}
        onSent={({ devices }) => setReached(devices.length)}
      />
      <p role="status">{reached !== undefined && `Queued for ${counted(reached, 'device')}.`}</p>
    </article>
  );
}
