import { writeMoment } from '../../runtime/features/forms/moment.ts';
import { hasFailed } from '../../runtime/features/ui/submissions.ts';
import { fullStatusOf } from '../../runtime/features/ui/wording.ts';
import { type Page, paragraph, type Shell } from './page.ts';
import { Reader } from './reader.ts';

/** A submitted form, and what has become of it. */
export function submissionPage(shell: Shell, id: number, draftPage: (id: number) => Page): Page {
  const { ui } = shell;
  return new Reader(() => {
    const sent = ui.outbox().find((submission) => submission.id === id);
    if (!sent) return undefined;
    const { title, status, reason, answers, replacedBy, canCorrect, receipt } = sent;
    const correct = {
      label: hasFailed(status) ? 'send again' : 'correct',
      run: () => shell.leave(draftPage(ui.correct(id))),
    };
    return {
      title,
      lines: [
        ...paragraph(fullStatusOf(sent, ui.device()), 'strong'),
        ...paragraph(reason),
        ...paragraph(replacedBy === undefined ? '' : 'A correction replaces it.', 'strong'),
        ...paragraph(`Filed ${writeMoment(sent.submittedAt, ui.device().zone)}`, 'faint'),
        ...answers.flatMap(({ label, reading }) => paragraph(`${label}: ${reading}`)),
        ...paragraph(receipt && `Id ${receipt}`, 'faint'),
      ],
      action: canCorrect ? correct : undefined,
    };
  });
}
