import { type FieldView, labelsOf } from '../../runtime/features/forms/input.ts';
import type { DraftView } from '../../runtime/features/ui/drafts.ts';
import { FieldPage } from './field-page.ts';
import { type Item, Menu } from './menu.ts';
import { type Page, paragraph, type Shell, warning } from './page.ts';
import { Reader } from './reader.ts';
import { submissionPage } from './submission-page.ts';

/** A whole draft, from which to change an answer, send it or discard it. */
export function draftPage(shell: Shell, id: number): Page {
  return new Menu(() => {
    const draft = shell.ui.draft(id);
    if (!draft) return undefined;
    const fieldItem = (question: FieldView): Item => ({
      id: `field ${question.name}`,
      label: `${question.field.label}: ${question.reading || labelsOf(question.field, question.input) || '-'}`,
      note: question.problem && '!',
      choose: () => shell.open(new FieldPage(shell, id, question.name, false)),
    });
    return {
      title: draft.title,
      corner: draft.isCorrection ? 'correction' : 'draft',
      heading: warning(draft.refusal && `Not accepted: ${draft.refusal}`).slice(0, 3),
      items: [
        { label: 'Send', choose: () => send(shell, draft) },
        ...noticesOf(shell, draft),
        ...draft.fields.map(fieldItem),
        { label: 'Discard', choose: () => shell.open(discardPage(shell, draft)) },
      ],
      keys: 'Enter choose  Esc keep',
    };
  });
}

/** Opens a new draft at its first question. Its overview is underneath, for when they have all been asked. */
export function fillIn(shell: Shell, id: number): void {
  shell.leave(draftPage(shell, id));
  const [first] = shell.ui.draft(id)?.fields ?? [];
  if (first) shell.open(new FieldPage(shell, id, first.name, true));
}

/** Submits the draft, or takes the user to whatever prevents that. */
function send(shell: Shell, { id, fields, leftovers }: DraftView): void {
  const wrong = fields.find(({ problem }) => problem);
  if (leftovers.length > 0) shell.open(leftoversPage(shell, id));
  else if (wrong) shell.open(new FieldPage(shell, id, wrong.name, false));
  else {
    shell.ui.submit(id);
    // The overview stays underneath: it is there again if the agent gives the form back, and otherwise gone.
    shell.open(submissionPage(shell, id, (correction) => draftPage(shell, correction)));
  }
}

function noticesOf(shell: Shell, { id, title, refusal, leftovers }: DraftView): Item[] {
  const items: Item[] = [];
  if (refusal) {
    const reason = new Reader(() => ({ title, lines: paragraph(refusal) }));
    items.push({ label: 'Why it was not accepted', choose: () => shell.open(reason) });
  }
  if (leftovers.length > 0) {
    items.push({ label: 'Answers that no longer fit', note: '!', choose: () => shell.open(leftoversPage(shell, id)) });
  }
  return items;
}

function leftoversPage(shell: Shell, id: number): Page {
  const { ui } = shell;
  const ask = (title: string): Page =>
    confirmPage(shell, title, 'Drop these answers for good?', ['Keep them', 'Drop them'], () => ui.dropLeftovers(id));
  return new Reader(() => {
    const { title = '', leftovers = [] } = ui.draft(id) ?? {};
    if (leftovers.length === 0) return undefined;
    return {
      title,
      lines: [
        ...warning('The form has changed. These answers will not be sent:'),
        ...leftovers.flatMap(({ label, text }) => paragraph(`${label}: ${text}`)),
      ],
      action: { label: 'drop them', run: () => shell.open(ask(title)) },
    };
  });
}

function discardPage(shell: Shell, { id, title }: DraftView): Page {
  return confirmPage(shell, title, 'Discard this draft for good?', ['Keep it', 'Discard it'], () =>
    shell.ui.discard(id),
  );
}

/** The choice to keep comes first, so that Enter pressed once too often loses nothing. */
function confirmPage(
  shell: Shell,
  title: string,
  question: string,
  [keep, lose]: [string, string],
  act: () => void,
): Page {
  const go = (): void => {
    act();
    shell.leave();
  };
  return new Menu(() => ({
    title,
    heading: paragraph(question, 'strong'),
    items: [
      { label: keep, choose: () => shell.leave() },
      { label: lose, choose: go },
    ],
    keys: 'Enter choose  Esc back',
  }));
}
