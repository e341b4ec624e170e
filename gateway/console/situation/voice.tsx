import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type FieldView, type Input, initialEntries, readForm } from '../../../runtime/features/forms/input.ts';
import type { Setting } from '../../../runtime/features/forms/moment.ts';
import { Fields, focusFirstProblem } from '../../../runtime/features/forms/web/fields.tsx';
import type { Result } from '../../client/calls.ts';
import type { ReportDetails } from '../../features/reports/routes.ts';
import { isReachable, now } from '../data/api.ts';
import { linkTo, navigate, useLocation } from '../data/navigation.ts';
import { tabSignal } from '../data/tab-storage.ts';
import { commandFor, type Send } from '../data/use-command.ts';
import type { Query } from '../data/use-query.ts';
import type { Confirmation } from '../parts/confirm.tsx';
import { CommandButton, CommandProblem, Form, optionsOf } from '../parts/controls.tsx';
import { Back, Heading, Loaded } from '../parts/page.tsx';
import { Ago, formatPosition } from '../parts/text.tsx';
import type { Picker } from './situation.tsx';
import {
  type Draft,
  edited,
  entriesFor,
  fileDraft,
  newDraft,
  type VoiceForm,
  voiceForms,
  withId,
} from './voice-report.ts';

interface Picking {
  readonly picker: Picker | undefined;
  readonly setPicker: (picker: Picker | undefined) => void;
}

const current = tabSignal<Draft>('draft', newDraft());

const setting = (): Setting => ({ now: now(), zone: Intl.DateTimeFormat().resolvedOptions().timeZone });

export function VoicePanel({
  apps,
  ...picking
}: Picking & { readonly apps: Query<Result<'GET', 'forms'>> }): JSX.Element {
  const isUnavailable = !apps.data && (!isReachable.value || apps.problem !== undefined);
  const offered = apps.data ?? (isUnavailable ? [] : undefined);
  return (
    <article class="scroll sheet">
      <Back to={linkTo('reports', undefined, useLocation().query)}>Reports</Back>
      <Heading>Report that came in by voice</Heading>
      {isUnavailable && <p class="muted">The deployed forms could not be read, so there is only the general one.</p>}
      <Loaded query={{ data: offered, refresh: apps.refresh }}>
        {(known) => <Questions forms={voiceForms(known)} {...picking} />}
      </Loaded>
    </article>
  );
}

function Questions({ forms, picker, setPicker }: Picking & { readonly forms: readonly VoiceForm[] }): JSX.Element {
  const draft = current.value;
  const form = forms.find(({ key }) => key === draft.form) ?? (forms[0] as VoiceForm);
  // A blank form may stay open for hours, so its time is fixed only when the first field is filled in.
  const initial = (): Draft['entries'] => initialEntries(form, setting());
  const { fields, values } = readForm(form, { ...initial(), ...entriesFor(form, draft) });
  const [failedSubmits, setFailedSubmits] = useState(0);
  const filing = commandFor<ReportDetails>('draft');
  const filed = filing.success;
  const { query } = useLocation();
  useLayoutEffect(() => void (failedSubmits > 0 && focusFirstProblem(document)), [failedSubmits]);
  const isOpen = useRef(true);
  useLayoutEffect(
    () => () => {
      isOpen.current = false;
    },
    [],
  );

  const enter = (field: string, input: Input): void => {
    current.value = edited(current.value, {
      form: form.key,
      entries: { ...initial(), ...current.value.entries, [field]: { ...setting(), input } },
    });
  };

  function submit(): void {
    if (fields.some(({ problem }) => problem)) setFailedSubmits(failedSubmits + 1);
    else filing.run(file);
  }

  /** On a slow link the user may have typed more, or left the page, by the time that the answer comes. */
  async function file(send: Send): Promise<ReportDetails> {
    const sent = withId(draft);
    current.value = sent;
    const report = await fileDraft(send, sent, form, values);
    if (current.value !== sent) return report;
    current.value = { ...newDraft(), form: form.key };
    if (isOpen.current) navigate(linkTo('reports', report.number, query));
    return report;
  }

  async function discard(): Promise<void> {
    current.value = newDraft();
    filing.dismiss();
    navigate(linkTo('reports', undefined, query));
  }

  function pickButton({ name, field }: FieldView): JSX.Element | null {
    if (field.type !== 'location') return null;
    const isPicking = picker?.field === name;
    const take: Picker['take'] = (position) => {
      enter(name, formatPosition(position));
      setPicker(undefined);
      document.getElementById(`pick-${name}`)?.focus();
    };
    return (
      <button
        type="button"
        id={`pick-${name}`}
        class="plain"
        onClick={() => setPicker(isPicking ? undefined : { field: name, take })}
      >
        {isPicking ? 'Now click the map, or here to stop' : 'Pick on the map'}
      </button>
    );
  }

  return (
    <Form onSubmit={submit}>
      {forms.length > 1 && (
        <label>
          Form
          <select
            value={form.key}
            onChange={({ currentTarget }) => {
              current.value = edited(draft, { form: currentTarget.value });
            }}
          >
            {optionsOf(forms.map(({ key, title }) => [key, title]))}
          </select>
        </label>
      )}
      <Fields fields={fields} onEnter={enter} showsAllProblems={failedSubmits > 0} extra={pickButton} />
      <div class="row">
        <button type="submit" class="primary" aria-busy={filing.isBusy}>
          File report
        </button>
        <CommandButton confirm={beforeDiscarding(draft)} work={discard}>
          Discard
        </CommandButton>
      </div>
      <CommandProblem command={filing} />
      {filed && (
        <p role="status">
          <a href={linkTo('reports', filed.result.number, query)}>Report {filed.result.number}</a> was filed{' '}
          <Ago time={filed.time} />.
          {draft.earlierIds.includes(filed.result.id) && ' File it again to send what you have typed since.'}
        </p>
      )}
    </Form>
  );
}

function beforeDiscarding({ entries, id, earlierIds }: Draft): Confirmation | undefined {
  if (Object.keys(entries).length === 0) return undefined;
  const doubt = id || earlierIds.length > 0 ? ' It has been sent once, so look for it in the list.' : '';
  return {
    question: 'Discard this report?',
    consequence: `What you have typed will be lost.${doubt}`,
    action: 'Discard',
  };
}
