import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { runTrial } from './trial.js';

const PEERS = resolve('scripts/peers');

/** The path of a file among the peers, which are installed first if they are missing or out of date. */
export function peerFile(path) {
  const changedAt = (file) => statSync(resolve(PEERS, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    execFileSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: PEERS, stdio: ['ignore', 2, 2] });
  }
  return resolve(PEERS, path);
}

export const peerTrial = (name) => runTrial(peerFile(`${name}.js`));
