import type { Server, Socket } from 'node:net';

/**
 * Lets each caller have so many connections open, so that none can use up the gateway's or shut another out.
 * @param callerOf names the allowance that a connection counts against
 */
export function capConnections(
  server: Server,
  most: number,
  callerOf: (socket: Socket) => string,
  onRefused?: (caller: string) => void,
): void {
  const open = new Map<string, number>();
  const count = (caller: string, change: number): number => {
    const total = (open.get(caller) ?? 0) + change;
    if (total > 0) open.set(caller, total);
    else open.delete(caller);
    return total;
  };
  server.on('connection', (socket) => {
    const caller = callerOf(socket);
    socket.once('close', () => count(caller, -1));
    if (count(caller, 1) <= most) return;
    socket.destroy();
    onRefused?.(caller);
  });
}
