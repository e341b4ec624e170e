import { decodeMessage, encodeMessage } from '../../runtime/acl/cbor-form.ts';
import { messageFromJson } from '../../runtime/acl/json-form.ts';
import type { Message } from '../../runtime/acl/message.ts';
import { MidgeError, refuse } from '../../runtime/base/errors.ts';
import { harmless } from '../../runtime/base/harmless.ts';
import { formatSize, MiB } from '../../runtime/base/units.ts';
import { parseJson, stringifyJson } from '../../runtime/encoding/json.ts';
import { readBits, writeBits } from '../../runtime/fipa/bit-form.ts';
import { readPost, writePost } from '../../runtime/fipa/http-form.ts';
import { readKqml, writeKqml } from '../../runtime/fipa/kqml-form.ts';
import { readString, writeString } from '../../runtime/fipa/string-form.ts';
import { readXml, writeXml } from '../../runtime/fipa/xml-form.ts';
import { decodeText } from '../../runtime/platform/node/files.ts';

/** Room for the largest message in its wordiest form. */
export const MAX_MESSAGE_TEXT = 8 * MiB;

interface Form {
  read(bytes: Uint8Array): Message;
  write(message: Message): Uint8Array | string;
}

const textForm = (read: (text: string) => Message, write: (message: Message) => string): Form => ({
  read: (bytes) => read(decodeText(bytes, 'the input')),
  // These forms have no escape for a control character, so one is made harmless only on a terminal.
  write: (message) =>
    `${process.stdout.isTTY ? write(message).split('\n').map(harmless).join('\n') : write(message)}\n`,
});

const FORMS = {
  json: {
    read: (bytes) => messageFromJson(parseJson(decodeText(bytes, 'the input'))),
    write: (message) => `${harmless(stringifyJson(message))}\n`,
  },
  cbor: { read: decodeMessage, write: encodeMessage },
  'fipa-string': textForm(readString, writeString),
  'fipa-xml': textForm(readXml, writeXml),
  'fipa-bits': { read: readBits, write: writeBits },
  kqml: textForm(readKqml, writeKqml),
  'fipa-http': {
    read: (bytes) => readPost(bytes).message,
    write: (message) => writePost(message, { url: { host: 'localhost', pathname: '/acc' } }),
  },
} satisfies Record<string, Form>;

export type FormName = keyof typeof FORMS;

export async function convertStandardInput(from: FormName, to: FormName): Promise<Uint8Array | string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MAX_MESSAGE_TEXT)
      throw new MidgeError('too-large', `the input is larger than ${formatSize(MAX_MESSAGE_TEXT)}.`);
    chunks.push(chunk);
  }
  if (size === 0) refuse('the input is empty. Give one message on standard input.');
  return FORMS[to].write(FORMS[from].read(Buffer.concat(chunks)));
}
