import { MidgeError, quote, refuse, suggest } from '../../base/errors.ts';
import type { Node } from '../../node/node.ts';
import type { Form } from '../../sdk/forms.ts';
import { RECORD } from '../../store/codec.ts';
import { defineTable } from '../../store/table.ts';
import { MAX_TEXT_LENGTH } from '../forms/description.ts';
import { formsOf } from '../forms/feature.ts';
import { type FieldView, type Input, initialEntries, readForm } from '../forms/input.ts';
import type { Setting } from '../forms/moment.ts';
import { NumberedRecords } from './numbered-records.ts';
import { type Draft, isInputFor, type Leftover, refit, type Sheet, sheetOf, summaryOf } from './sheet.ts';

const DRAFTS = defineTable<Draft>('ui/draft', { codec: RECORD });
const MAX_DRAFTS = 50;
/** Text that is too long for its field is still kept, up to this, so that it can be cut down. */
const MAX_INPUT_LENGTH = 4 * MAX_TEXT_LENGTH;

export interface DraftView {
  readonly id: number;
  readonly title: string;
  readonly summary: string;
  readonly isCorrection: boolean;
  readonly fields: readonly FieldView[];
  /** Show these. The draft cannot be submitted until the user has let them go, by `dropLeftovers`. */
  readonly leftovers: readonly Leftover[];
  /** Why its agent gave it back. */
  readonly refusal: string | undefined;
  /** Why it cannot be submitted now. */
  readonly obstacle: string | undefined;
}

/** The forms that the user has begun. Every change is saved as it is made. */
export class Drafts extends NumberedRecords<Draft> {
  constructor(
    private readonly node: Node,
    onChange: () => void,
    private readonly setting: () => Setting,
  ) {
    super(node.services.journal, DRAFTS, onChange);
  }

  /** Newest first. */
  list(): DraftView[] {
    return this.newestFirst().flatMap((draft) => (draft.isTouched ? this.#viewOf(this.#fitted(draft)) : []));
  }

  view(id: number): DraftView | undefined {
    const draft = this.get(id);
    return draft && this.#viewOf(this.#fitted(draft));
  }

  begin(id: number, agent: string, formName: string): void {
    const form = this.#offered({ agent, formName });
    if (!form) throw new MidgeError('not-found', `${agent} offers no form ${quote(formName)} now.`);
    this.add({ id, agent, formName, form, entries: initialEntries(form, this.setting()) });
  }

  add(sheet: Sheet): void {
    const drafts = this.newestFirst();
    if (drafts.filter(({ isTouched }) => isTouched).length >= MAX_DRAFTS) {
      throw new MidgeError('quota', `There are ${MAX_DRAFTS} drafts already. Send or discard one first.`);
    }
    for (const { id, isTouched } of drafts) if (!isTouched) this.delete(id);
    this.put({ ...sheet, leftovers: [], isTouched: false });
  }

  /** Makes a refused submission a draft again, however many drafts there are. */
  takeBack(sheet: Sheet, refusal: string): void {
    this.put({ ...sheet, leftovers: [], isTouched: true, refusal });
  }

  enter(id: number, name: string, input: Input): void {
    const draft = this.#find(id);
    const { fields } = draft.form;
    const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
    if (!field) refuse(`The form has no field ${quote(name)}. ${suggest(name, Object.keys(fields))}`);
    if (!isInputFor(field, input)) refuse(`${field.label} does not take ${quote(input)}.`);
    if (input.length > MAX_INPUT_LENGTH) refuse(`A field holds ${MAX_INPUT_LENGTH} characters at most.`);
    const entry = { ...this.setting(), input: typeof input === 'string' ? input.toWellFormed() : [...new Set(input)] };
    this.put({ ...draft, entries: { ...draft.entries, [name]: entry }, isTouched: true });
  }

  dropLeftovers(id: number): void {
    this.put({ ...this.#find(id), leftovers: [] });
  }

  correctionOf(submission: number): number | undefined {
    return this.newestFirst().find(({ replaces }) => replaces === submission)?.id;
  }

  /** Deletes a draft that is fit to submit, and gives its contents. */
  takeOut(id: number): Sheet {
    const draft = this.#find(id);
    const { obstacle } = this.#viewOf(draft);
    if (obstacle) refuse(obstacle);
    this.delete(id);
    return sheetOf(draft);
  }

  #find(id: number): Draft {
    const draft = this.get(id);
    if (!draft) throw new MidgeError('not-found', 'That draft has been sent or discarded.');
    return this.#fitted(draft);
  }

  /** Fits a draft to the current version of its form. Only an edit saves the result, so a rollback loses nothing. */
  #fitted(draft: Draft): Draft {
    const form = this.#offered(draft);
    return form ? refit(draft, form) : draft;
  }

  #offered({ agent, formName }: Pick<Sheet, 'agent' | 'formName'>): Form | undefined {
    const forms = formsOf(this.node.host, agent) ?? {};
    return Object.hasOwn(forms, formName) ? forms[formName] : undefined;
  }

  #viewOf(draft: Draft): DraftView {
    const { id, form, entries, leftovers, refusal, replaces } = draft;
    const { fields } = readForm(form, entries);
    return {
      id,
      title: form.title,
      summary: summaryOf(fields),
      isCorrection: replaces !== undefined,
      fields,
      leftovers,
      refusal,
      obstacle: this.#obstacleTo(draft, fields),
    };
  }

  #obstacleTo(draft: Draft, fields: readonly FieldView[]): string | undefined {
    if (!this.#offered(draft)) return `${draft.agent} is not taking this form now. The draft is kept.`;
    if (draft.leftovers.length > 0) return 'The form has changed, and some answers no longer fit.';
    const wrong = fields.find(({ problem }) => problem);
    return wrong && `${wrong.field.label}: ${wrong.problem}`;
  }
}
