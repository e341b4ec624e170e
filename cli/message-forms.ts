import { decodeMessage, encodeMessage } from '../runtime/acl/cbor-form.ts';
import { messageFromJson } from '../runtime/acl/json-form.ts';
import type { Message } from '../runtime/acl/message.ts';
import { parseJson, stringifyJson } from '../runtime/encoding/json.ts';
import { MidgeError } from '../runtime/errors.ts';
import { harmless } from '../runtime/harmless.ts';
import { decodeText } from '../runtime/nodejs/files.ts';
import { formatSize, MiB } from '../runtime/units.ts';
import type { FormName } from './verbs/acl.ts';

/** Room for the largest message in its wordiest form. */
export const MAX_MESSAGE_TEXT = 8 * MiB;

interface Form {
  read(bytes: Uint8Array): Message;
  write(message: Message): Uint8Array | string;
}

const FORMS: Record<FormName, Form> = {
  json: {
    read: (bytes) => messageFromJson(parseJson(decodeText(bytes, 'the input'))),
    write: (message) => `${harmless(stringifyJson(message))}\n`,
  },
  cbor: { read: decodeMessage, write: encodeMessage },
};

export async function convertStandardInput(from: FormName, to: FormName): Promise<Uint8Array | string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MAX_MESSAGE_TEXT)
      throw new MidgeError('too-large', `the input is larger than ${formatSize(MAX_MESSAGE_TEXT)}.`);
    chunks.push(chunk);
  }
  if (size === 0) throw new MidgeError('bad-input', 'the input is empty. Give one message on standard input.');
  return FORMS[to].write(FORMS[from].read(Buffer.concat(chunks)));
}
