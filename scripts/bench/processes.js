import { spawn } from 'node:child_process';
import { once } from 'node:events';

/** Starts a program, by default with Node, that ends, at the latest, when the benchmark does. */
export function startProgram(args, { command = process.execPath, input = 'ignore', ...options } = {}) {
  const child = spawn(command, args, { ...options, stdio: [input, 'pipe', 'pipe'] });
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  const closed = once(child, 'close').then(() => process.off('exit', kill));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
      child.emit('output');
    });
  }
  /** Waits for something that the program brings about, and fails if it ends first. */
  const until = (event) =>
    Promise.race([event, closed.then(() => Promise.reject(new Error(`${args.join(' ')} ended:\n${output}`)))]);
  return {
    pid: child.pid,
    stdin: child.stdin,
    until,
    async printed(pattern) {
      while (!pattern.test(output)) await until(once(child, 'output'));
      return pattern.exec(output);
    },
    stop(signal) {
      child.kill(signal);
      return closed;
    },
  };
}
