import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { type FieldView, type Input, initialEntries, readForm } from '../../../runtime/forms/input.ts';
import type { Setting } from '../../../runtime/forms/moment.ts';
import { Fields, focusFirstProblem } from '../../../runtime/forms/web/fields.tsx';
import type { AppForms } from '../../routes/forms.ts';
import { now } from '../data/api.ts';
import { go, linkTo, usePlace } from '../data/place.ts';
import { useCommand } from '../data/use-command.ts';
import { useQuery } from '../data/use-query.ts';
import { Form, Problem } from '../parts/controls.tsx';
import { Back, Heading, Loaded } from '../parts/page.tsx';
import { formatPosition } from '../parts/text.tsx';
import type { Picker } from './situation.tsx';
import {
  type Draft,
  edited,
  entriesFor,
  fileDraft,
  named,
  newDraft,
  type VoiceForm,
  voiceForms,
} from './voice-report.ts';

interface Picking {
  readonly picker: Picker | undefined;
  readonly setPicker: (picker: Picker | undefined) => void;
}

const STORAGE_KEY = 'midge-console-draft';

/** It outlasts a reload, and a look at another page. */
const kept = signal<Draft>(JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? 'null') ?? newDraft());
kept.subscribe((draft) => sessionStorage.setItem(STORAGE_KEY, JSON.stringify(draft)));

const setting = (): Setting => ({ now: now(), zone: Intl.DateTimeFormat().resolvedOptions().timeZone });

export function VoicePanel(picking: Picking): JSX.Element {
  const apps = useQuery<AppForms[]>('forms');
  return (
    <article class="scroll sheet">
      <Back to={linkTo('reports', undefined, usePlace().query)}>Reports</Back>
      <Heading>Report that came in by voice</Heading>
      <Loaded query={apps}>{(offered) => <Questions forms={voiceForms(offered)} {...picking} />}</Loaded>
    </article>
  );
}

function Questions({ forms, picker, setPicker }: Picking & { readonly forms: readonly VoiceForm[] }): JSX.Element {
  const draft = kept.value;
  const form = forms.find(({ key }) => key === draft.form) ?? (forms[0] as VoiceForm);
  // A blank form may lie open for hours, so its time is settled only by the first answer.
  const initial = (): Draft['entries'] => initialEntries(form, setting());
  const { fields, values } = readForm(form, { ...initial(), ...entriesFor(form, draft) });
  const [refusals, setRefusals] = useState(0);
  const filing = useCommand();
  useLayoutEffect(() => void (refusals > 0 && focusFirstProblem(document)), [refusals]);

  const enter = (field: string, input: Input): void => {
    kept.value = edited(kept.value, {
      entries: { ...initial(), ...kept.value.entries, [field]: { ...setting(), input } },
    });
  };

  function submit(): void {
    if (fields.some(({ problem }) => problem)) setRefusals(refusals + 1);
    else filing.run(file);
  }

  async function file(): Promise<void> {
    kept.value = named(draft);
    const { number } = await fileDraft(kept.value, form, values);
    kept.value = { ...newDraft(), form: form.key };
    go(linkTo('reports', number));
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
              kept.value = edited(draft, { form: currentTarget.value });
            }}
          >
            {forms.map(({ key, title }) => (
              <option key={key} value={key}>
                {title}
              </option>
            ))}
          </select>
        </label>
      )}
      <Fields fields={fields} onEnter={enter} showsAllProblems={refusals > 0} extra={pickButton} />
      <Problem text={filing.problem} />
      <div class="row">
        <button type="submit" class="primary" aria-busy={filing.isBusy}>
          File report
        </button>
        <a
          class="button"
          href={linkTo('reports')}
          onClick={() => {
            kept.value = newDraft();
          }}
        >
          Discard
        </a>
      </div>
    </Form>
  );
}
