import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { writeMoment } from '../../../runtime/features/forms/moment.ts';
import type { InboxItem } from '../../../runtime/features/ui/inbox.ts';
import type { SubmissionView } from '../../../runtime/features/ui/submissions.ts';
import { captionOf, EMPTY_INBOX, KIND_WORDS, textOf } from '../../../runtime/features/ui/wording.ts';
import { complain, ui } from './connection.ts';

interface Props {
  readonly inbox: readonly InboxItem[];
  readonly outbox: readonly SubmissionView[];
  readonly zone: string;
}

export function Inbox({ inbox, outbox, zone }: Props): JSX.Element {
  // What was new on arrival keeps its mark until the user leaves.
  const [fresh] = useState(new Set<number>());
  const unread = inbox.filter(({ isRead }) => !isRead);
  for (const { id } of unread) fresh.add(id);
  useEffect(() => {
    if (!document.hidden) for (const { id } of unread) ui.markRead(id).catch(complain);
  }, [inbox]);

  if (inbox.length === 0) return <p class="empty">{EMPTY_INBOX}</p>;
  return (
    <>
      {inbox.map((item) => {
        const report = outbox.find(({ id }) => id === item.about);
        return (
          <article key={item.id} class="card">
            <div class="row">
              <span>
                <strong>{KIND_WORDS[item.kind]}</strong>
                <small>{writeMoment(item.receivedAt, zone)}</small>
              </span>
              {fresh.has(item.id) && <span class="status pending">new</span>}
            </div>
            <p dir="auto">{textOf(item)}</p>
            {report && <small>About {captionOf(report)}</small>}
          </article>
        );
      })}
    </>
  );
}
