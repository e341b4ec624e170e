import { nodeOf } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { writePost } from '../../../runtime/fipa/http-form.ts';
import type { Platform } from '../fipa-platform/platform.ts';
import { toAmsFailure } from './ams-failure.ts';
import { HttpConnection } from './http-connection.ts';
import { type PeerTransport, receiversOn, type SequenceId } from './peer-queue.ts';
import { SEQUENCE_HEADER, sequenceHeader } from './sequence.ts';
import type { FipaSettings } from './settings.ts';
import type { Spellings } from './spellings.ts';

const PIPELINE_DEPTH = 256;

/** Always includes the port, which JADE needs even when it is the default. */
export function transportAddress({ protocol, hostname, port, pathname }: URL): string {
  return `${protocol}//${hostname}:${port || (protocol === 'https:' ? 443 : 80)}${pathname}`;
}

/** Posts messages to one FIPA platform, at the address in the settings and no other. */
export class FipaClient implements PeerTransport {
  /** One, so that a broken connection repeats at most one message, until the peer shows that it drops duplicates. */
  maxInFlight = 1;
  #connection: HttpConnection | undefined;
  readonly #settings: FipaSettings['peers'][string];
  readonly #address: string;

  constructor(
    private readonly peer: string,
    private readonly fipa: FipaSettings,
    private readonly platform: Platform,
    private readonly spellings: Spellings,
  ) {
    this.#settings = fipa.peers[peer] as FipaSettings['peers'][string];
    this.#address = transportAddress(this.#settings.url);
  }

  async send(message: Message, sequence: SequenceId): Promise<void> {
    const { peer, platform } = this;
    const { url, form, ca } = this.#settings;
    const urlOf = (agent: string): string | undefined =>
      nodeOf(agent) === peer ? this.#address : nodeOf(agent) === platform.name ? platform.url : undefined;
    const posting = { url, form, urlOf, intended: receiversOn(peer, message), headers: sequenceHeader(sequence) };
    this.spellings.record(message.sender, posting.intended);
    const request = writePost(this.#outward(toAmsFailure(message, platform)), posting);
    if (!this.#connection || this.#connection.isFinished)
      this.#connection = new HttpConnection(url, { ca, cert: this.fipa.cert, key: this.fipa.key });
    const { status, head } = await this.#connection.send(request);
    if (status >= 300) {
      const code = status === 413 ? 'too-large' : status === 401 || status === 403 ? 'denied' : 'bad-input';
      throw new MidgeError(code, `${peer} refused the message with status ${status}. Its log may say why.`);
    }
    this.maxInFlight = head.includes(SEQUENCE_HEADER) ? PIPELINE_DEPTH : 1;
  }

  close(): void {
    this.#connection?.close();
  }

  #outward(message: Message): Message {
    const outward = (address: string): string => this.platform.outward(address);
    const { sender, receivers, replyTo } = message;
    return { ...message, sender: outward(sender), receivers: receivers.map(outward), replyTo: replyTo?.map(outward) };
  }
}
