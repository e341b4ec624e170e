import type { Command } from 'commander';
import { type CallOptions, newIdempotencyKey } from '../../gateway/client/client.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import { shellWord } from '../terminal/output.ts';
import { ApiClient, type ApiOptions } from './client.ts';

export const withIdempotencyKey = (command: Command): Command =>
  command.option(
    '--idempotency-key <key>',
    'do this once, however often it is run in a day with this key: 8 to 64 letters, digits, - and _',
  );

/** The connection broke, or another gateway of the cluster answered because the lead has gone. */
const isInDoubt = ({ code, cause }: MidgeError): boolean =>
  code === 'interrupted' || (code === 'unreachable' && !cause);

/** Makes a call that must not be done twice. If its answer is lost, the error says how to repeat it safely. */
export async function sendOnce<Result>(
  { idempotencyKey = newIdempotencyKey(), ...options }: ApiOptions & CallOptions,
  send: (api: ApiClient, once: CallOptions) => Promise<Result>,
): Promise<Result> {
  try {
    return await send(new ApiClient(options), { idempotencyKey });
  } catch (error) {
    if (!(error instanceof MidgeError && isInDoubt(error))) throw error;
    const advice = `To repeat it safely, add --idempotency-key ${shellWord(idempotencyKey)}`;
    throw new MidgeError('interrupted', `no answer came, so this may have been done. ${advice}`, { cause: error });
  }
}
