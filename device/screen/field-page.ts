import { type FieldView, type Input, isBlank } from '../../runtime/features/forms/input.ts';
import { describeRange, type Option } from '../../runtime/features/forms/values.ts';
import type { Field } from '../../runtime/sdk/forms.ts';
import { Editor } from './editor.ts';
import { type Item, Menu, type MenuContent } from './menu.ts';
import { BODY_ROWS, type Key, type Line, type Page, paragraph, type Shell, type View, warning } from './page.ts';

const LEAST_TYPING_ROWS = 2;

/** One question of a draft. */
export class FieldPage implements Page {
  readonly #editor = new Editor();
  readonly #menu: Menu;
  /** A problem is shown only once the user has tried to go on: half of a date is not a mistake. */
  #isAskedAgain: boolean;

  /** @param goesOn whether an answer leads to the next question, and not back to the whole draft */
  constructor(
    private readonly shell: Shell,
    private readonly draftId: number,
    private readonly name: string,
    private readonly goesOn: boolean,
  ) {
    const { input = '', problem } = this.#question() ?? {};
    this.#isAskedAgain = problem !== undefined && !isBlank(input);
    this.#menu = new Menu(() => this.#choices(), [input].flat()[0]);
  }

  draw(): View | undefined {
    const question = this.#question();
    if (!question || question.options) return this.#menu.draw();
    const { field, input, reading } = question;
    const echo = field.type !== 'text' && reading !== input ? paragraph(reading && `= ${reading}`, 'faint') : [];
    const problem = this.#problemOf(question);
    const below = problem.length > 0 ? problem : echo;
    const above = headingOf(field).slice(0, Math.max(1, BODY_ROWS - LEAST_TYPING_ROWS - below.length));
    const rows = Math.max(LEAST_TYPING_ROWS, BODY_ROWS - above.length - below.length);
    const { lines, cursor } = this.#editor.draw(input as string, rows);
    return {
      ...this.#titles(),
      body: [...above, ...lines, ...below],
      keys: 'Enter next  Esc back  ^U clear',
      cursor: { ...cursor, row: above.length + cursor.row },
    };
  }

  press(key: Key): void {
    const question = this.#question();
    if (!question) return;
    if (!question.options) this.#type(question, key);
    else if (key.name === 'clear' || key.name === 'backspace' || key.name === 'delete')
      this.#enter(question.field.type === 'choices' ? [] : '');
    else if (question.field.type !== 'choices') this.#menu.press(key);
    else if (key.name === 'enter') this.#accept();
    else if (key.name === 'text' && key.text === ' ') this.#menu.selected?.choose();
    else this.#menu.press(key);
  }

  #type({ input }: FieldView, key: Key): void {
    if (key.name === 'enter' || key.name === 'down') this.#accept();
    else if (key.name === 'up') this.#step(-1);
    else {
      const edited = this.#editor.press(input as string, key);
      if (edited !== input) this.#enter(edited);
    }
  }

  #choices(): MenuContent | undefined {
    const question = this.#question();
    if (!question?.options) return undefined;
    const { field, options, input } = question;
    const picked = [input].flat();
    const isMany = field.type === 'choices';
    const skip = field.required || isMany ? [] : [{ value: '', label: 'No answer' }];
    const itemFor = ({ value, label }: Option): Item => {
      const isPicked = picked.includes(value);
      const mark = isMany ? (isPicked ? '[x]' : '[ ]') : isPicked ? '(*)' : '( )';
      const choose = (): void => {
        this.#enter(isMany ? (isPicked ? picked.filter((other) => other !== value) : [...picked, value]) : value);
        if (!isMany) this.#accept();
      };
      return { id: value, label: `${mark} ${label}`, choose };
    };
    return {
      ...this.#titles(),
      heading: [...headingOf(field), ...this.#problemOf(question)],
      items: [...options, ...skip].map(itemFor),
      keys: isMany ? 'Space tick  Enter next' : 'Enter choose  Esc back',
    };
  }

  #enter(input: Input): void {
    this.shell.ui.enter(this.draftId, this.name, input);
    this.#isAskedAgain &&= this.#question()?.problem !== undefined;
  }

  #accept(): void {
    if (this.#question()?.problem) this.#isAskedAgain = true;
    else if (this.goesOn) this.#step(1);
    else this.shell.leave();
  }

  #step(by: number): void {
    const next = this.#fields()[this.#index() + by];
    this.shell.leave(next && new FieldPage(this.shell, this.draftId, next.name, this.goesOn));
  }

  #problemOf({ problem }: FieldView): Line[] {
    return this.#isAskedAgain ? warning(problem) : [];
  }

  #titles(): Pick<View, 'title' | 'corner'> {
    const title = this.shell.ui.draft(this.draftId)?.title ?? '';
    return { title, corner: `${this.#index() + 1}/${this.#fields().length}` };
  }

  #fields(): readonly FieldView[] {
    return this.shell.ui.draft(this.draftId)?.fields ?? [];
  }

  #index(): number {
    return this.#fields().findIndex(({ name }) => name === this.name);
  }

  #question(): FieldView | undefined {
    return this.#fields().find(({ name }) => name === this.name);
  }
}

function headingOf(field: Field): Line[] {
  const label = field.required ? field.label : `${field.label} (optional)`;
  return [...paragraph(label, 'strong'), ...paragraph(field.hint ?? usualHint(field), 'faint')];
}

function usualHint(field: Field): string {
  if (field.type === 'location') return '38.72 -9.14 or 38 43.2N 9 8.4W';
  if (field.type === 'datetime') return 'now, 14:30 or 4 Mar 14:30';
  if (field.type === 'choices') return describeRange(field);
  return field.type === 'number' ? [field.unit, describeRange(field)].filter(Boolean).join(', ') : '';
}
