// A trial is one measurement in a process of its own, so that none inherits another's heap or compiled code.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export const ourTrial = (name, settings) => runTrial(`scripts/bench/dist/trials/${name}.js`, settings);

export async function runTrial(file, settings = {}) {
  const { stdout } = await promisify(execFile)(process.execPath, ['--expose-gc', file, JSON.stringify(settings)]);
  return JSON.parse(stdout);
}

/** The body of a trial's file. */
export async function defineTrial(measure) {
  const result = await measure(JSON.parse(process.argv[2]));
  process.stdout.write(JSON.stringify(result), () => process.exit());
}
