import { writeMoment } from '../../runtime/features/forms/moment.ts';
import type { InboxItem } from '../../runtime/features/ui/inbox.ts';
import { isUnderWay, needsAttention } from '../../runtime/features/ui/submissions.ts';
import { captionOf, EMPTY_INBOX, KIND_WORDS, shortStatusOf, textOf } from '../../runtime/features/ui/wording.ts';
import { draftPage, fillIn } from './draft-page.ts';
import { Menu } from './menu.ts';
import { type Page, paragraph, type Shell } from './page.ts';
import { Reader } from './reader.ts';
import { submissionPage } from './submission-page.ts';

/* The first page, and the four lists that it leads to. */

const counted = (items: readonly unknown[], what: string): string =>
  items.length > 0 ? `${items.length} ${what}` : '';

export function homePage(shell: Shell): Page {
  const { ui } = shell;
  return new Menu(() => {
    const { name, isOnline, turnedAway } = ui.device();
    const [drafts, outbox] = [ui.drafts(), ui.outbox()];
    const returned = drafts.filter(({ refusal }) => refusal);
    const failed = outbox.filter(needsAttention);
    const underWay = outbox.filter(({ status }) => isUnderWay(status));
    const unread = ui.inbox().filter(({ isRead }) => !isRead);
    const sections: [label: string, note: string, open: (shell: Shell) => Page][] = [
      ['New', '', formsPage],
      ['Drafts', counted(returned, 'NOT ACCEPTED') || counted(drafts, 'unsent'), draftsPage],
      ['Outbox', counted(failed, 'FAILED') || counted(underWay, 'waiting'), outboxPage],
      ['Inbox', counted(unread, 'new'), inboxPage],
    ];
    return {
      title: name,
      corner: isOnline ? 'online' : turnedAway ? 'TURNED AWAY' : 'no live link',
      items: sections.map(([label, note, page]) => ({ label, note, choose: () => shell.open(page(shell)) })),
      keys: 'Enter open  Ctrl-C quit',
    };
  });
}

function formsPage(shell: Shell): Page {
  return new Menu(() => {
    const forms = shell.ui.forms();
    const isFromSeveral = new Set(forms.map(({ agent }) => agent)).size > 1;
    return {
      title: 'New',
      items: forms.map(({ agent, name, title }) => ({
        id: `${agent} ${name}`,
        label: isFromSeveral ? `${title} (${agent})` : title,
        choose: () => fillIn(shell, shell.ui.begin(agent, name)),
      })),
      empty: 'No forms yet. They appear here when an app such as sitrep is deployed to this device.',
    };
  });
}

function draftsPage(shell: Shell): Page {
  return new Menu(() => ({
    title: 'Drafts',
    items: shell.ui.drafts().map((draft) => ({
      id: draft.id,
      label: captionOf(draft),
      note: draft.refusal && '!',
      choose: () => shell.open(draftPage(shell, draft.id)),
    })),
    empty: 'No drafts. A form that you leave half done waits here.',
  }));
}

function outboxPage(shell: Shell): Page {
  return new Menu(() => ({
    title: 'Outbox',
    items: shell.ui.outbox().map((sent) => ({
      id: sent.id,
      label: captionOf(sent),
      note: shortStatusOf(sent),
      choose: () => shell.open(submissionPage(shell, sent.id, (correction) => draftPage(shell, correction))),
    })),
    empty: 'Nothing sent yet. Go back and choose New to fill in a form.',
  }));
}

function inboxPage(shell: Shell): Page {
  return new Menu(() => ({
    title: 'Inbox',
    items: shell.ui.inbox().map((item) => ({
      id: item.id,
      label: item.text || KIND_WORDS[item.kind],
      note: item.isRead ? '' : 'new',
      choose: () => read(shell, item),
    })),
    empty: EMPTY_INBOX,
  }));
}

function read({ ui, open }: Shell, item: InboxItem): void {
  const { id, kind, receivedAt, about } = item;
  const report = ui.outbox().find((sent) => sent.id === about);
  const lines = [
    ...paragraph(writeMoment(receivedAt, ui.device().zone), 'faint'),
    ...paragraph(report && `About: ${captionOf(report)}`, 'faint'),
    ...paragraph(textOf(item)),
  ];
  ui.markRead(id);
  open(new Reader(() => ({ title: KIND_WORDS[kind], lines })));
}
