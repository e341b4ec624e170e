export type InTurn = <T>(job: () => T | Promise<T>) => Promise<T>;

/** Makes a queue, in which each job begins once the one before it has ended, well or badly. */
export function oneAtATime(): InTurn {
  let last: Promise<unknown> = Promise.resolve();
  return (job) => {
    const result = last.then(job);
    last = result.catch(() => undefined);
    return result;
  };
}
