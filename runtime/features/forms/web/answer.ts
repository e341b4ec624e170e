import type { FieldView, Input } from '../input.ts';

/** What the control of one question is given. Its label is `${id}-label`, and the line under it `${id}-note`. */
export interface AnswerProps {
  readonly view: FieldView;
  readonly id: string;
  readonly isWrong: boolean;
  readonly onEnter: (input: Input) => void;
}
