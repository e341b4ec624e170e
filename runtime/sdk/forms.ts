import type { Position } from './types.ts';

/** Shows a field only while an earlier one has a certain answer. */
export interface Condition {
  readonly field: string;
  /** For `choice`, `choices` and `yesno`: the answer, or a list of which any will do. */
  readonly is?: string | boolean | readonly string[];
  /** For `number`. */
  readonly min?: number;
  readonly max?: number;
}

/** The values to choose from, or each value with its label. */
export type Choices = readonly string[] | Readonly<Record<string, string>>;

interface Question<Type extends string> {
  readonly type: Type;
  readonly label: string;
  readonly hint?: string;
  readonly required?: boolean;
  readonly when?: Condition;
}

export interface TextField extends Question<'text'> {
  /** The most characters. The default is 200. */
  readonly max?: number;
  readonly initial?: string;
}

export interface NumberField extends Question<'number'> {
  readonly min?: number;
  readonly max?: number;
  readonly whole?: boolean;
  readonly unit?: string;
  readonly initial?: number;
}

export interface ChoiceField extends Question<'choice'> {
  readonly choices: Choices;
  readonly initial?: string;
}

export interface ChoicesField extends Question<'choices'> {
  readonly choices: Choices;
  /** How many may be chosen. */
  readonly min?: number;
  readonly max?: number;
  readonly initial?: readonly string[];
}

export interface YesNoField extends Question<'yesno'> {
  readonly initial?: boolean;
}

export interface DateTimeField extends Question<'datetime'> {
  /** A time that is still to come is asked again. */
  readonly past?: boolean;
  readonly initial?: 'now';
}

export type LocationField = Question<'location'>;

export type Field = TextField | NumberField | ChoiceField | ChoicesField | YesNoField | DateTimeField | LocationField;

export interface Form {
  readonly title: string;
  /** In the order in which they are asked. */
  readonly fields: Readonly<Record<string, Field>>;
}

/** An agent's forms by name. Outside `defineAgent`, write `{ ... } as const satisfies Forms` to keep their types. */
export type Forms = Readonly<Record<string, Form>>;

type ChoiceOf<F> = F extends { choices: infer Offered }
  ? Offered extends readonly string[]
    ? Offered[number]
    : `${keyof Offered & (string | number)}`
  : never;

/** What the agent gets for a field. A date and time is milliseconds since 1970. */
export type FieldValue<F extends Field = Field> = F extends Field
  ? {
      text: string;
      number: number;
      choice: ChoiceOf<F>;
      choices: ChoiceOf<F>[];
      yesno: boolean;
      datetime: number;
      location: Position;
    }[F['type']]
  : never;

type AlwaysAnswered<Fields> = {
  [Name in keyof Fields]: Fields[Name] extends { when: object }
    ? never
    : Fields[Name] extends { required: true }
      ? Name
      : never;
}[keyof Fields];

/** A filled-in form. Fields that were left empty or not shown are left out. */
export type FormValues<F extends Form = Form> = {
  -readonly [Name in keyof F['fields']]?: FieldValue<F['fields'][Name]>;
} & { [Name in AlwaysAnswered<F['fields']>]: FieldValue<F['fields'][Name]> };

/** What `submit` gets. The node has checked it against the form, and testing `form` narrows `values`. */
export type Submission<All extends Forms = Forms> = {
  [Name in keyof All & string]: {
    readonly form: Name;
    readonly values: FormValues<All[Name]>;
    /** What `submit` returned for the earlier submission that this one replaces. */
    readonly corrects?: string;
  };
}[keyof All & string];
