/** Resolves on Ctrl-C, SIGTERM or a closed terminal, or when a parent that holds an IPC channel to this process has gone. */
export function untilSignalled(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'disconnect']) process.once(signal, () => resolve());
  });
}
