import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { type FieldView, type Input, isBlank } from '../../../runtime/features/forms/input.ts';
import { Fields, focusFirstProblem } from '../../../runtime/features/forms/web/fields.tsx';
import type { DraftView } from '../../../runtime/features/ui/drafts.ts';
import type { PhoneView } from '../node/phone.ts';
import { attempt, ui } from './connection.ts';
import { Button, Frame, Notice } from './frame.tsx';
import { Locator } from './locator.tsx';
import { leaveSheet } from './places.ts';

/** Only drafts that were just begun get the position filled in. An older one may be about another place. */
export const begunHere = new Set<number>();

interface Props {
  readonly draft: DraftView;
  readonly view: PhoneView;
  readonly isEdited: boolean;
  readonly onEnter: (field: string, input: Input) => void;
}

export function Draft({ draft, view, isEdited, onEnter }: Props): JSX.Element {
  const { id, title, fields, refusal, obstacle, isCorrection } = draft;
  const [isNew] = useState(() => begunHere.delete(id));
  const [failedSends, setFailedSends] = useState(0);
  useEffect(() => {
    if (failedSends > 0) focusFirstProblem(document);
  }, [failedSends]);
  useEffect(() => document.querySelector('main')?.scrollTo(0, 0), [refusal]);

  const send = async (): Promise<void> => {
    // The last keystroke may be newer than `draft`.
    const latest = await ui.draft(id);
    if (latest?.obstacle) setFailedSends(failedSends + 1);
    else if (!latest) return;
    else if (isMeantAsItIs(latest)) await ui.submit(id);
    else document.querySelector('.locator')?.scrollIntoView({ block: 'center' });
  };
  const discard = async (): Promise<void> => {
    if (!confirm('Discard this draft?')) return;
    await ui.discard(id);
    await leaveSheet();
  };
  const locator = (one: FieldView): JSX.Element | false =>
    one.field.type === 'location' && (
      // Wait for the first answer, or a form that was only looked at would be kept as a draft.
      <Locator
        input={one.input}
        isUnasked={isNew && isEdited && one === ownPositionOf(draft)}
        onFix={(text) => onEnter(one.name, text)}
      />
    );
  const showsObstacle = obstacle && (failedSends > 0 || fields.every(({ problem }) => !problem));
  const buttons = (
    <>
      {showsObstacle && <Notice>{obstacle}</Notice>}
      <Button onClick={leaveSheet}>Back</Button>
      <Button kind="primary" onClick={() => attempt(send)}>
        Send
      </Button>
    </>
  );
  return (
    <Frame title={isCorrection ? `${title}: correction` : title} view={view} footer={buttons}>
      {refusal && <Notice title="Not accepted">{refusal}</Notice>}
      <Leftovers draft={draft} />
      <Fields fields={fields} onEnter={onEnter} showsAllProblems={failedSends > 0} extra={locator} />
      <Button kind="danger" onClick={() => attempt(discard)}>
        Discard this draft
      </Button>
    </Frame>
  );
}

const ownPositionOf = ({ fields }: DraftView): FieldView | undefined =>
  fields.find(({ field }) => field.type === 'location');

/** Warns of an empty position, since users expect it to fill itself in and it may be scrolled out of sight. */
function isMeantAsItIs(draft: DraftView): boolean {
  const position = ownPositionOf(draft);
  if (!position || !isBlank(position.input)) return true;
  return confirm('This has no position, so it will not be on the map. Send it without one?');
}

function Leftovers({ draft: { id, leftovers } }: { readonly draft: DraftView }): JSX.Element | null {
  if (leftovers.length === 0) return null;
  return (
    <Notice title="Answers that no longer fit">
      The form has changed. Copy what you need, then drop these.
      <ul>
        {leftovers.map(({ label, text }) => (
          <li key={label}>
            <bdi>{label}</bdi>: <bdi>{text}</bdi>
          </li>
        ))}
      </ul>
      <Button onClick={() => attempt(() => ui.dropLeftovers(id))}>Drop them</Button>
    </Notice>
  );
}
