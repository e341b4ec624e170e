import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { MidgeError, refuse } from '../../runtime/base/errors.ts';
import type { Profile } from '../../runtime/base/profiles.ts';
import { formatSize } from '../../runtime/base/units.ts';
import { parseJson } from '../../runtime/encoding/json.ts';
import type { Solo } from '../../runtime/node/solo.ts';
import { decodeText } from '../../runtime/platform/node/files.ts';
import { linesOf } from '../../runtime/platform/node/serial/lines.ts';
import { MAX_MESSAGE_TEXT } from '../acl/message-forms.ts';
import { remark } from '../terminal/output.ts';

/** At the end of input, handlers that only wait for a `setTimeout` get this long to answer. */
const GRACE_MILLISECONDS = 10_000;
const ONE_A_LINE = 'each line must be one whole message, from { to }.';

/** Gives the agent each line of standard input, and resolves once it has done with them all. */
export async function feed(solo: Solo, { mailbox }: Profile): Promise<void> {
  const { host, name } = solo;
  let number = 0;
  for await (const lines of linesOf(process.stdin, MAX_MESSAGE_TEXT)) {
    for (const line of lines) {
      // Reading no faster than the agent works keeps its mailbox from ever refusing a line.
      const isAhead = (): boolean => !host.hasRoom(name, mailbox.count / 4, mailbox.bytes / 2 - (line?.length ?? 0));
      while (isAhead()) await host.progress();
      receive(solo, line, ++number);
    }
    if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
  }
  await finishQueuedTurns(solo);
}

function receive(solo: Solo, line: Buffer | undefined, number: number): void {
  try {
    if (!line) throw new MidgeError('too-large', `it is longer than ${formatSize(MAX_MESSAGE_TEXT)}.`);
    const text = decodeText(line, 'it');
    if (text.trim() === '') return;
    if (!/^\s*\{.*\}\s*$/s.test(text)) refuse(ONE_A_LINE);
    solo.receive(parseJson(text));
  } catch (error) {
    if (!(error instanceof MidgeError)) throw error;
    remark(`error: line ${number}: ${error.message}`);
  }
}

async function finishQueuedTurns({ host, name }: Solo): Promise<void> {
  // An agent that writes to itself for ever is never idle, so only mail from others counts.
  while (host.hasMailFromOthers(name)) await host.progress();
  const isDone = async (): Promise<void> => {
    for (await host.idle(); host.isAnswerPending(name); await host.idle()) await host.progress();
  };
  await Promise.race([isDone(), delay(GRACE_MILLISECONDS)]);
}
