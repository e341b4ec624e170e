import { MidgeError, refuse } from '../../runtime/base/errors.ts';

const SHORTEST = 12;

/** From the environment, or else from the terminal. It is never an argument, which other users could see. */
export async function askPassphrase(keyName: string, variable = 'MIDGE_PASSPHRASE'): Promise<string> {
  return (process.env[variable] || (await prompt(`Passphrase of ${keyName}`, variable))).normalize();
}

export async function askNewPassphrase(keyName: string, variable?: string): Promise<string> {
  const passphrase = await askPassphrase(keyName, variable);
  if (passphrase.length < SHORTEST) {
    refuse(`a passphrase needs ${SHORTEST} characters or more. Several random words are best.`);
  }
  if ((await askPassphrase(`${keyName}, again`, variable)) === passphrase) return passphrase;
  refuse('the two passphrases differ. Nothing was written.');
}

async function prompt(message: string, variable: string): Promise<string> {
  if (!process.stdin.isTTY) {
    throw new MidgeError('denied', `the key needs a passphrase, and there is no terminal to ask at. Set ${variable}.`);
  }
  const { password } = await import('@clack/prompts');
  const answer = await password({ message, output: process.stderr });
  if (typeof answer === 'symbol') throw new MidgeError('interrupted', 'no passphrase was given.');
  return answer ?? '';
}
