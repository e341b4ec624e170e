import type { Message } from '../../acl/message.ts';
import { toJson } from '../../encoding/json.ts';
import type { LogLine } from '../../host/log-buffer.ts';
import { ask, draftFromJson, expiring, type Receipt } from '../../node/commands/ask.ts';
import type { Node } from '../../node/node.ts';
import type { LinkAddress } from './links.ts';

/* What a device and a gateway both offer to a program that embeds them. */

const PATIENCE = 30_000;
const PAGE = 100;
const LONGEST_POLL = 3_600_000;

export interface EmbeddingOptions {
  /** The folder where it keeps its keys, queues and agents. */
  readonly data: string;
  /** As for `--mqtt` and `--serial`, in order of preference. */
  readonly links?: readonly ({ readonly mqtt: string } | { readonly serial: string })[];
  onLog?(line: LogLine): void;
}

export interface Embedded {
  /**
   * Sends a message as the node's operator, and waits for the reply. Both times are in milliseconds, and 30,000 by
   * default. With `expires: null` the message waits for as long as it must.
   */
  send(message: Omit<Message, 'sender'>, options?: { wait?: number; expires?: number | null }): Promise<Receipt>;
  /** Messages for the operators that nobody waited for, from after that number, and then as they come. */
  inbox(after?: number): AsyncGenerator<{ number: number; receivedAt: string; message: Message }>;
  close(): Promise<void>;
}

export const linksIn = ({ links = [] }: EmbeddingOptions): LinkAddress[] =>
  links.map((link) =>
    'mqtt' in link ? { kind: 'mqtt', address: link.mqtt } : { kind: 'serial', address: link.serial },
  );

export function embedded(node: Node, close: () => Promise<void>): Embedded {
  const closing = new AbortController();
  const { signal } = closing;
  return {
    send: async (message, { wait = PATIENCE, expires = PATIENCE } = {}) =>
      ask(node, expiring(node, draftFromJson(node, toJson(message)), expires ?? undefined), { wait }),
    async *inbox(after = 0) {
      for (let seen = after; !signal.aborted; ) {
        const page = await node.operator.inbox.read(seen, PAGE);
        yield* page;
        seen = page.at(-1)?.number ?? seen;
        if (!signal.aborted) await node.operator.inbox.untilAfter(seen, LONGEST_POLL, signal);
      }
    },
    close() {
      closing.abort();
      return close();
    },
  };
}
