import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { formatLabels } from '../../../runtime/node/caller.ts';
import { useHolder } from '../data/holder.ts';
import { linkTo, usePlace } from '../data/place.ts';
import { Back, Heading } from '../parts/page.tsx';
import { counted } from '../parts/text.tsx';
import { WordsForm } from '../parts/words-form.tsx';

export function NoticePanel(): JSX.Element {
  const [reached, setReached] = useState<number>();
  const audience = formatLabels(useHolder().labels) || 'everyone';
  return (
    <article class="scroll sheet" onInput={() => setReached(undefined)}>
      <Back to={linkTo('reports', undefined, usePlace().query)}>Reports</Back>
      <Heading>Notice to {audience}</Heading>
      <p class="muted">It goes to the inbox of each device, and waits for those that are offline.</p>
      <WordsForm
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
