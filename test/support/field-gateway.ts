import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { jsonLines, launch, MIDGE, midge, scratch } from './command.ts';

export const ON_LOOPBACK = '--host 127.0.0.1 --port 0 --mqtt-port 0 --setup-port 0'.split(' ');

const env = { MIDGE_PASSPHRASE: 'four quite random words' };

/** `midge gateway --field`, on loopback and on ports that are free. */
export async function fieldGateway(args = ['--phone-port', '0'], data = join(scratch(), 'gateway'), command = MIDGE) {
  const running = launch(
    process.execPath,
    [command, 'gateway', '--field', '--json', '--data', data, ...ON_LOOPBACK, ...args],
    { env },
  );
  const { url, phones } = JSON.parse((await running.printed(/^\{.*\}$/m))[0]);
  const { hostname: name, port } = new URL(phones.url);
  const setupUrl = phones.setup?.url.replace(name, new URL(url).hostname);
  const response = setupUrl && (await fetch(`${setupUrl}midge.crt`));
  const root = response && new X509Certificate(Buffer.from(await response.arrayBuffer()));

  async function run(...words) {
    const { code, stdout, stderr } = await midge([...words, '--data', data, '--json'], { env });
    if (code !== 0) throw new Error(stdout + stderr);
    return jsonLines(stdout);
  }

  return {
    ...running,
    ...phones,
    api: url,
    name,
    port,
    data,
    root,
    setupUrl,
    run,
    key: join(data, 'fleet.key'),
    /** Asks as a phone would that trusts only `ca`. */
    async get(path, { ca = root.toString(), ...options } = {}) {
      const [answer] = await once(get({ host: '127.0.0.1', servername: name, port, path, ca, ...options }), 'response');
      return { status: answer.statusCode, headers: answer.headers, body: await text(answer) };
    },
  };
}
