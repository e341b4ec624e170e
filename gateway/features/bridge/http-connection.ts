import { connect, isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectTls } from 'node:tls';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { Queue } from '../../../runtime/base/queue.ts';
import { formatDuration, KiB } from '../../../runtime/base/units.ts';
import { systemReason } from '../../../runtime/platform/node/files.ts';
import { hostOf } from '../../../runtime/platform/node/link-address.ts';

export interface Answer {
  readonly status: number;
  /** The status line and the headers. */
  readonly head: string;
}

const RESPONSE_TIMEOUT = 30_000;
const LONGEST_ANSWER = 64 * KiB;

/**
 * One kept-alive, pipelined connection. Ordinary HTTP clients cannot keep one open to JADE, whose responses give no
 * length: such a body is taken to run until the next status line.
 */
export class HttpConnection {
  readonly #socket: Socket;
  readonly #pending = new Queue<{ resolve(answer: Answer): void; reject(error: Error): void }>();
  #text = '';
  #bodyLeft = 0;

  constructor(url: URL, tls: ConnectionOptions) {
    const [host, isSecure] = [hostOf(url), url.protocol === 'https:'];
    const target = { host, port: Number(url.port || (isSecure ? 443 : 80)) };
    let reason = 'the connection closed';
    this.#socket = isSecure ? connectTls({ ...target, ...tls, servername: isIP(host) ? '' : host }) : connect(target);
    this.#socket.setNoDelay().setEncoding('latin1');
    this.#socket.setTimeout(RESPONSE_TIMEOUT, () => this.close(`no answer in ${formatDuration(RESPONSE_TIMEOUT)}`));
    this.#socket.on('data', (text: string) => this.#read(text));
    this.#socket.on('error', (error) => {
      reason = systemReason(error);
    });
    this.#socket.on('close', () => {
      const error = new MidgeError('unreachable', `cannot post to ${url.host}: ${reason}.`);
      while (this.#pending.length > 0) this.#pending.shift()?.reject(error);
    });
  }

  /** A closed connection stays in use until it has rejected its pending requests, so that none is overtaken. */
  get isFinished(): boolean {
    return !this.#socket.writable && this.#pending.length === 0;
  }

  send(request: Uint8Array): Promise<Answer> {
    const socket = this.#socket;
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    if (socket.writable) socket.write(request);
    return new Promise((resolve, reject) => this.#pending.push({ resolve, reject }));
  }

  close(reason?: string): void {
    this.#socket.destroy(reason === undefined ? undefined : new Error(reason));
  }

  #read(more: string): void {
    this.#text += more;
    while (!this.#socket.destroyed) {
      const skipped = Math.min(this.#bodyLeft, this.#text.length);
      this.#bodyLeft -= skipped;
      this.#text = this.#text.slice(skipped);
      const start = this.#text.search(/HTTP\/1\.[01] \d{3}/);
      const end = start < 0 ? -1 : this.#text.indexOf('\r\n\r\n', start);
      if (end < 0) break;
      const head = this.#text.slice(start, end);
      const status = Number(head.slice(9, 12));
      this.#text = this.#text.slice(end + 4);
      this.#bodyLeft = Number(/^content-length: *(\d+)/im.exec(head)?.[1] ?? 0);
      if (status < 200) continue;
      if (status >= 500 || status === 408 || status === 429) this.close(`it answered ${status}`);
      else this.#pending.shift()?.resolve({ status, head });
      if (/^connection: *close/im.test(head)) this.close();
    }
    if (this.#text.length > LONGEST_ANSWER) this.close('its answer is not HTTP');
  }
}
