import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { call } from '../data/api.ts';
import { linkTo, usePlace } from '../data/place.ts';
import { Back, Heading } from '../parts/page.tsx';
import { counted } from '../parts/text.tsx';
import { WordsForm } from '../parts/words-form.tsx';

export function NoticePanel(): JSX.Element {
  const [reached, setReached] = useState<number>();
  async function send(text: string): Promise<void> {
    setReached(undefined);
    setReached((await call<{ devices: string[] }>('POST', 'notices', { text })).devices.length);
  }
  return (
    <article class="scroll sheet">
      <Back to={linkTo('reports', undefined, usePlace().query)}>Reports</Back>
      <Heading>Notice to everyone</Heading>
      <p class="muted">It goes to the inbox of each device, and waits for those that are offline.</p>
      <WordsForm label="Notice" action="Send to everyone" send={send} />
      <p role="status">{reached !== undefined && `Queued for ${counted(reached, 'device')}.`}</p>
    </article>
  );
}
