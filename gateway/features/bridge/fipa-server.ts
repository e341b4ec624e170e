import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { Socket } from 'node:net';
import { checkMessage } from '../../../runtime/acl/message.ts';
import { MidgeError, messageOf } from '../../../runtime/base/errors.ts';
import { formatSize, KiB, MiB } from '../../../runtime/base/units.ts';
import { readBody } from '../../../runtime/fipa/http-form.ts';
import { httpStatusOf } from '../../../runtime/node/api/route.ts';
import { listen } from '../../../runtime/platform/node/listen.ts';
import type { Platform } from '../fipa-platform/platform.ts';
import { fromAmsFailure } from './ams-failure.ts';
import { MAX_INCOMING, type PeerExchange } from './peer-exchange.ts';
import { capPeerConnections, identifyPeer } from './peer-identity.ts';
import { DuplicateFilter, parseSequence, SEQUENCE_HEADER } from './sequence.ts';
import type { FipaSettings } from './settings.ts';
import type { Spellings } from './spellings.ts';

/** JADE keeps a connection open only for this exact spelling, and stalls if the response has a body. */
const KEEP_ALIVE_HEADERS = ['Connection', 'Keep-Alive', 'Content-Length', '0', SEQUENCE_HEADER, 'kept'];
const CLOSE_HEADERS = KEEP_ALIVE_HEADERS.with(1, 'close');
const IDLE_TIMEOUT = 300_000;
/** For requests held by backpressure. Only a peer that pipelines far ahead of its answers reaches it. */
const MAX_WAITING_BYTES = 64 * MiB;
const REQUEST_OVERHEAD = 4 * KiB;

/** Takes FIPA's HTTP transport (SC00084) from peers. A 200 means that the message is on disk. */
export class FipaServer {
  readonly #server: Server;
  readonly #peerOfSocket = new WeakMap<Socket, string | undefined>();
  readonly #seen = new Map<string, DuplicateFilter>();
  /** Requests wait here until the gateway is up. */
  #early: (() => void)[] | undefined = [];
  #waitingBytes = 0;

  constructor(
    private readonly settings: FipaSettings,
    private readonly exchange: PeerExchange,
    private readonly platform: Platform,
    private readonly spellings: Spellings,
  ) {
    const { cert, key } = settings;
    try {
      // A peer's certificate is pinned by its fingerprint, so no authority is checked.
      this.#server = cert
        ? createSecureServer({ cert, key, requestCert: true, rejectUnauthorized: false })
        : createServer();
    } catch (error) {
      throw new MidgeError('bad-input', `"fipa.cert" and "fipa.key" are not a pair in PEM: ${messageOf(error)}.`);
    }
    this.#server.keepAliveTimeout = IDLE_TIMEOUT;
    capPeerConnections(this.#server, settings.peers, (text) => exchange.warn(`refused a FIPA connection: ${text}`));
    this.#server.on('request', (request, response) => {
      if (this.#early) this.#early.push(() => this.#receive(request, response));
      else this.#receive(request, response);
    });
  }

  /** @returns the port */
  async listen(host: string): Promise<number> {
    for (const peer of Object.keys(this.settings.peers))
      this.#seen.set(peer, await DuplicateFilter.open(this.exchange.node.services.journal, peer));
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
    if (!this.#peerOfSocket.has(socket)) this.#peerOfSocket.set(socket, identifyPeer(socket, this.settings.peers));
    const peer = this.#peerOfSocket.get(socket);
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
    if (this.#waitingBytes + cost > MAX_WAITING_BYTES) return void request.socket.destroy();
    this.#waitingBytes += cost;
    this.exchange.whenReady(peer, () => {
      this.#waitingBytes -= cost;
      this.#take(peer, request, body, response);
    });
  }

  #take(peer: string, { headers, socket }: IncomingMessage, body: Buffer, response: ServerResponse): void {
    const { node } = this.exchange;
    const { journal } = node.services;
    // Hang up, so that the peer resends every unanswered message in order.
    if (journal.trouble) socket.destroy();
    if (socket.destroyed) return;
    const seen = this.#seen.get(peer) as DuplicateFilter;
    const sequence = parseSequence(headers[SEQUENCE_HEADER]);
    try {
      const { message, intended } = readBody(headers['content-type'] ?? '', body);
      const receivers = intended.map((receiver) => this.platform.inward(receiver));
      const posted = fromAmsFailure(checkMessage({ ...message, receivers }));
      // Only another Midge gateway sends a sequence header, and its names are case-sensitive.
      const claimed = sequence ? posted : this.spellings.respell(posted, peer);
      // Validate a duplicate too: the first copy may have been refused, and that answer lost.
      if (sequence && seen.has(sequence)) this.exchange.validate(peer, claimed);
      else {
        this.exchange.admit(peer, claimed);
        if (sequence) seen.add(sequence);
      }
      journal.afterCommit(() =>
        response.writeHead(200, response.shouldKeepAlive ? KEEP_ALIVE_HEADERS : CLOSE_HEADERS).end(),
      );
    } catch (error) {
      if (!(error instanceof MidgeError)) node.notice(String((error as Error).stack), 'error');
      this.#refuse(response, peer, error instanceof MidgeError ? error : new MidgeError('io-error', 'it failed.'));
    }
  }

  #refuse(response: ServerResponse, caller: string | undefined, error: MidgeError): void {
    this.exchange.warn(`refused a FIPA message from ${caller}: ${error.message}`);
    response.statusCode = httpStatusOf(error);
    response.setHeader('Content-Type', 'text/plain; charset=utf-8').end(`${error.message}\r\n`);
  }
}
