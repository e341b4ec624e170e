import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { Socket } from 'node:net';
import { checkMessage } from '../../../runtime/acl/message.ts';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { formatSize, KiB, MiB } from '../../../runtime/base/units.ts';
import { readBody } from '../../../runtime/fipa/http-form.ts';
import { httpStatusOf } from '../../../runtime/node/api.ts';
import { listen } from '../../../runtime/platform/node/listen.ts';
import type { Platform } from '../directory/platform.ts';
import { fromAmsFailure } from './ams-failure.ts';
import { callerOn, capCallers } from './callers.ts';
import { MAX_INCOMING, type PeerExchange } from './peer-exchange.ts';
import type { FipaSettings } from './settings.ts';
import type { Spellings } from './spellings.ts';
import { parseStamp, STAMP_HEADER, Stamps } from './stamps.ts';

/** JADE keeps a connection only for this spelling, and stalls on a body. */
const KEEPING = ['Connection', 'Keep-Alive', 'Content-Length', '0', STAMP_HEADER, 'kept'];
const CLOSING = KEEPING.with(1, 'close');
const IDLE = 300_000;
/** For requests that await their turn. Only a peer that sends far ahead of its answers gets there. */
const MOST_WAITING = 64 * MiB;
const REQUEST_OVERHEAD = 4 * KiB;

/** Takes FIPA's HTTP transport (SC00084) from peers. A 200 means that the message is on disk. */
export class FipaServer {
  readonly #server: Server;
  readonly #callers = new WeakMap<Socket, string | undefined>();
  readonly #stamps = new Map<string, Stamps>();
  /** Requests wait here until the gateway is up. */
  #early: (() => void)[] | undefined = [];
  #waitingBytes = 0;

  constructor(
    private readonly settings: FipaSettings,
    private readonly border: PeerExchange,
    private readonly platform: Platform,
    private readonly spellings: Spellings,
  ) {
    const { cert, key } = settings;
    try {
      // A peer's certificate is pinned, so no authority has a say.
      this.#server = cert
        ? createSecureServer({ cert, key, requestCert: true, rejectUnauthorized: false })
        : createServer();
    } catch (error) {
      throw new MidgeError('bad-input', `"fipa.cert" and "fipa.key" are not a pair in PEM: ${messageOf(error)}.`);
    }
    this.#server.keepAliveTimeout = IDLE;
    capCallers(this.#server, settings.peers, (text) => border.warn(`refused a FIPA connection: ${text}`));
    this.#server.on('request', (request, response) => {
      if (this.#early) this.#early.push(() => this.#receive(request, response));
      else this.#receive(request, response);
    });
  }

  /** @returns the port */
  async listen(host: string): Promise<number> {
    for (const peer of Object.keys(this.settings.peers))
      this.#stamps.set(peer, await Stamps.open(this.border.node.services.journal, peer));
    return listen(this.#server, host, this.settings.port, '"fipa.port" in the bridge settings');
  }

  start(): void {
    for (const receive of this.#early ?? []) receive();
    this.#early = undefined;
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  #receive(request: IncomingMessage, response: ServerResponse): void {
    const { socket, method } = request;
    if (!this.#callers.has(socket)) this.#callers.set(socket, callerOn(socket, this.settings.peers));
    const peer = this.#callers.get(socket);
    if (peer === undefined || method !== 'POST') {
      const error =
        peer === undefined
          ? new MidgeError('denied', 'this caller is not a peer in the bridge settings.')
          : new MidgeError('bad-input', 'FIPA messages come by POST.');
      // Closing on unread data resets the connection, and the answer may be lost with it.
      request.resume().on('end', () => {
        this.#refuse(response.setHeader('Connection', 'close'), peer ?? socket.remoteAddress, error);
      });
      return;
    }
    const chunks: Buffer[] = [];
    let size = 0;
    const queue = (): void => this.#queue(peer, request, Buffer.concat(chunks.splice(0)), response);
    request.on('end', queue).on('data', (chunk: Buffer) => {
      size += chunk.length;
      chunks.push(chunk);
      if (size <= MAX_INCOMING) return;
      request.off('end', queue).removeAllListeners('data');
      const error = new MidgeError('too-large', `the request is larger than ${formatSize(MAX_INCOMING)}.`);
      this.#refuse(response, peer, error);
    });
  }

  #queue(peer: string, request: IncomingMessage, body: Buffer, response: ServerResponse): void {
    const cost = body.length + REQUEST_OVERHEAD;
    if (this.#waitingBytes + cost > MOST_WAITING) return void request.socket.destroy();
    this.#waitingBytes += cost;
    this.border.inTurn(peer, () => {
      this.#waitingBytes -= cost;
      this.#take(peer, request, body, response);
    });
  }

  #take(peer: string, { headers, socket }: IncomingMessage, body: Buffer, response: ServerResponse): void {
    const { node } = this.border;
    const { journal } = node.services;
    // Hanging up has the peer send all that is unanswered again, in order.
    if (journal.trouble) socket.destroy();
    if (socket.destroyed) return;
    const stamps = this.#stamps.get(peer) as Stamps;
    const stamp = parseStamp(headers[STAMP_HEADER]);
    try {
      const { message, intended } = readBody(headers['content-type'] ?? '', body);
      const receivers = intended.map((receiver) => this.platform.inward(receiver));
      const posted = fromAmsFailure(checkMessage({ ...message, receivers }));
      // Only another Midge gateway sends stamps, and there two names may differ in case alone.
      const claimed = stamp ? posted : this.spellings.respell(posted, peer);
      // A repeat may be one that was refused, and whose answer was lost.
      if (stamp && stamps.has(stamp)) this.border.vet(peer, claimed);
      else {
        this.border.admit(peer, claimed);
        if (stamp) stamps.add(stamp);
      }
      journal.afterCommit(() => response.writeHead(200, response.shouldKeepAlive ? KEEPING : CLOSING).end());
    } catch (error) {
      if (!(error instanceof MidgeError)) node.notice(String((error as Error).stack), 'error');
      this.#refuse(response, peer, error instanceof MidgeError ? error : new MidgeError('io-error', 'it failed.'));
    }
  }

  #refuse(response: ServerResponse, caller: string | undefined, error: MidgeError): void {
    this.border.warn(`refused a FIPA message from ${caller}: ${error.message}`);
    response.statusCode = httpStatusOf(error);
    response.setHeader('Content-Type', 'text/plain; charset=utf-8').end(`${error.message}\r\n`);
  }
}
