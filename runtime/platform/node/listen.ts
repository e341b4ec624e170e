import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { MidgeError } from '../../base/errors.ts';
import { systemReason } from './files.ts';

/** A whole fleet may connect at once, and a connection that finds the queue full waits ever longer to try again. */
const BACKLOG = 4096;

/**
 * @param option how the user chooses another port
 * @returns the port, which the system chose if it was 0
 */
export async function listen(server: Server, host: string, port: number, option: string): Promise<number> {
  try {
    await once(server.listen(port, host, BACKLOG), 'listening');
    return (server.address() as AddressInfo).port;
  } catch (error) {
    const isTaken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const cause = isTaken ? `port ${port} is in use` : `cannot listen on ${host}:${port}: ${systemReason(error)}`;
    throw new MidgeError('conflict', `${cause}. Choose another with ${option}.`);
  }
}
