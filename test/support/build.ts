import { execFileSync } from 'node:child_process';

/** Tests run the real command, so it must be built from the sources as they are now. */
export default function buildCommand() {
  execFileSync(process.execPath, ['scripts/build.js', '--no-types'], { stdio: 'inherit' });
}
