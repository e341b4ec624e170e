import { type ErrorCode, MidgeError } from '../../base/errors.ts';
import { isObject } from '../../encoding/value.ts';
import type { Receipt } from './ask.ts';

/* Shared by the command line and the console. */

/** Unless an operator says otherwise, a command for an offline device must not fire hours later. */
export const COMMAND_LIFETIME = 30_000;

export function failureIn({ reply }: Receipt): MidgeError | undefined {
  if (!reply || !['failure', 'not-understood', 'refuse'].includes(reply.performative)) return undefined;
  const { code = reply.performative, message = JSON.stringify(reply.content) } = isObject(reply.content)
    ? reply.content
    : {};
  return new MidgeError(code as ErrorCode, `${code}: ${message ?? reply.sender}`);
}
