import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { GATEWAY } from '../../../runtime/acl/address.ts';
import type { Message } from '../../../runtime/acl/message.ts';
import { MidgeError } from '../../../runtime/base/errors.ts';
import { decodeUtf8 } from '../../../runtime/fipa/charset.ts';
import { readKqml, writeKqml, writeKqmlError } from '../../../runtime/fipa/kqml-form.ts';
import { systemReason } from '../../../runtime/platform/node/files.ts';
import { hostOf } from '../../../runtime/platform/node/link-address.ts';
import { listen } from '../../../runtime/platform/node/listen.ts';
import { KqmlSplitter } from './kqml-splitter.ts';
import type { PeerExchange } from './peer-exchange.ts';
import { capPeerConnections, identifyPeer } from './peer-identity.ts';
import { receiversOn } from './peer-queue.ts';
import type { KqmlSettings } from './settings.ts';

const TIMEOUT = 30_000;

/** Answering one of these with an error could go on for ever. */
const isComplaint = (message: string): boolean => /^\(\s*(error|sorry)\b/i.test(message);

/** KQML over TCP. KQML has no acknowledgement, so a message counts as delivered once written. */
export class KqmlPeers {
  readonly #server = createServer();
  /** Each connection's peer, oldest first. */
  readonly #sockets = new Map<Socket, string>();

  constructor(
    private readonly settings: KqmlSettings,
    private readonly exchange: PeerExchange,
  ) {
    capPeerConnections(this.#server, settings.peers, (text) => exchange.warn(`refused a KQML connection: ${text}`));
    this.#server.on('connection', (socket) => socket.destroyed || this.#accept(socket));
  }

  /** @returns the port */
  async start(host: string): Promise<number> {
    for (const peer of Object.keys(this.settings.peers))
      this.exchange.queueOf(peer).open({ maxInFlight: 1, send: (message) => this.#send(peer, message) });
    return listen(this.#server, host, this.settings.port, '"kqml.port" in the bridge settings');
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets.keys()) socket.destroy();
  }

  #accept(socket: Socket): void {
    const peer = identifyPeer(socket, this.settings.peers);
    if (peer === undefined) {
      this.exchange.warn(`refused a KQML connection from ${socket.remoteAddress}, which is not a peer.`);
      socket.destroy();
      return;
    }
    this.#adopt(socket, peer);
    this.exchange.queueOf(peer).wake();
  }

  #adopt(socket: Socket, peer: string): Socket {
    const splitter = new KqmlSplitter();
    socket.on('data', (chunk: Buffer) => {
      let fault: unknown;
      socket.pause();
      try {
        for (const bytes of splitter.split(chunk)) this.exchange.whenReady(peer, () => this.#take(socket, peer, bytes));
      } catch (error) {
        fault = error;
      }
      this.exchange.whenReady(peer, () => (fault ? this.#hangUp(socket, peer, fault) : this.#resume(socket)));
    });
    socket.on('error', () => undefined).on('close', () => this.#sockets.delete(socket));
    this.#sockets.set(socket, peer);
    return socket.setNoDelay().setKeepAlive(true, TIMEOUT);
  }

  #take(socket: Socket, peer: string, bytes: Buffer): void {
    try {
      this.exchange.admit(peer, readKqml(decodeUtf8(bytes), { sender: peer, receiver: GATEWAY }));
    } catch (error) {
      this.#complain(socket, peer, error, bytes.toString());
    }
  }

  /** Resumes reading only once the peer's messages are on disk, or it has read its errors. */
  #resume(socket: Socket): void {
    if (socket.writableNeedDrain) socket.once('drain', () => socket.resume());
    else this.exchange.node.services.journal.afterCommit(() => socket.resume());
  }

  /** The rest is read and dropped, since closing on unread data resets the connection and may lose the error. */
  #hangUp(socket: Socket, peer: string, fault: unknown): void {
    this.#complain(socket, peer, fault, '');
    socket.removeAllListeners('data').resume().end();
    setTimeout(() => socket.destroy(), TIMEOUT).unref();
  }

  #complain(socket: Socket, peer: string, error: unknown, source: string): void {
    if (!(error instanceof MidgeError)) throw error;
    this.exchange.warn(`refused a KQML message from ${peer}: ${error.message}`);
    if (!isComplaint(source)) socket.write(`${writeKqmlError(error.message, source)}\n`);
  }

  async #send(peer: string, message: Message): Promise<void> {
    const lines = receiversOn(peer, message).map(
      (receiver) => `${writeKqml({ ...message, receivers: [receiver] }, { sender: GATEWAY, receiver: peer })}\n`,
    );
    const latest = [...this.#sockets].findLast(([socket, owner]) => owner === peer && socket.writable)?.[0];
    const socket = latest ?? this.#dial(peer);
    const deadline = setTimeout(() => socket.destroy(new Error('it takes nothing')), TIMEOUT).unref();
    try {
      if (socket.connecting) await once(socket, 'connect');
      await new Promise((resolve, reject) =>
        socket.write(lines.join(''), (error) => (error ? reject(error) : resolve(0))),
      );
    } catch (error) {
      throw new MidgeError('unreachable', `cannot write to it: ${systemReason(error)}.`);
    } finally {
      clearTimeout(deadline);
    }
  }

  #dial(peer: string): Socket {
    const url = this.settings.peers[peer]?.url;
    if (!url) throw new MidgeError('unreachable', 'it is not connected, and has no "url".');
    return this.#adopt(connect(Number(url.port), hostOf(url)), peer);
  }
}
