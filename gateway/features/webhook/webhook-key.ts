import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { loadSecret } from '../../../runtime/platform/node/api-file.ts';

const FILE = 'webhook-secret';
const VARIABLE = 'MIDGE_WEBHOOK_SECRET';

/** From the environment, or else from the data folder, where it is made the first time. No error quotes it. */
export function loadWebhookKey(folder: string): Uint8Array {
  const given = process.env[VARIABLE]?.trim();
  const secret = given || loadSecret(folder, FILE, () => `whsec_${randomBytes(32).toString('base64')}`);
  const key = Buffer.from(/^whsec_([A-Za-z0-9+/]+={0,2})$/.exec(secret)?.[1] ?? '', 'base64');
  if (key.length >= 24 && key.length <= 64) return key;
  throw new MidgeError(
    'bad-input',
    `${given ? VARIABLE : join(folder, FILE)} must hold "whsec_" and then 24 to 64 bytes in base64. Remove it to have a secret made.`,
  );
}
