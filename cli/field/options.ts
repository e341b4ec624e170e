import { isIP } from 'node:net';
import { resolve } from 'node:path';
import { domainToASCII } from 'node:url';
import { type Command, InvalidArgumentError } from 'commander';
import type { FieldOptions } from '../../gateway/features/phones/field-site.ts';
import { refuse } from '../../runtime/base/errors.ts';
import { keyOption, portNumber } from '../options/common.ts';

export interface FieldFlags {
  readonly field?: true;
  readonly key?: string;
  readonly name?: string;
  readonly phonePort?: number;
  readonly setupPort: number;
  readonly cert?: string | false;
  readonly certKey?: string;
}

const ONLY_IN_THE_FIELD = ['key', 'name', 'phonePort', 'setupPort', 'cert', 'certKey'];
const HOST_NAME = /^(?=.{1,253}$)([a-z\d]([a-z\d-]{0,61}[a-z\d])?\.)+[a-z\d-]{2,63}$/;

export function addFieldOptions(command: Command): Command {
  return command
    .option('--field', 'serve phones on the local network: make keys, deploy sitrep, and print QR codes')
    .addOption(keyOption('with --field: the key to sign sitrep with (default: one that it makes)'))
    .option('--name <host>', 'with --field: the name that phones use (default: midge-XXXXXX.local)', hostName)
    .option('--phone-port <number>', 'with --field: for phones, over HTTPS (default: 7443)', portNumber)
    .option('--setup-port <number>', 'with --field: for the page that gives out the certificate', portNumber, 7480)
    .option('--cert <file>', 'with --field: a certificate that phones trust already; it is remembered')
    .option('--cert-key <file>', "that certificate's private key (default: in the same file)")
    .option('--no-cert', "go back to the gateway's own certificate authority");
}

/** Phones are served on every network unless --host says otherwise. The API is not. */
export function fieldOptionsOf(command: Command): FieldOptions | undefined {
  const { field, name, phonePort, setupPort, cert, certKey, host } = command.opts<FieldFlags & { host: string }>();
  const sourceOf = (key: string): string | undefined => command.getOptionValueSource(key);
  // MIDGE_KEY is often set for other verbs.
  const isTyped = (key: string): boolean => sourceOf(key) === 'cli' || sourceOf(key) === 'config';
  if (!field) {
    const typed = ONLY_IN_THE_FIELD.filter(isTyped);
    const stray = command.options.find((option) => typed.includes(option.attributeName()));
    if (stray) refuse(`${stray.long} is for serving phones. Add --field.`);
    return undefined;
  }
  if (sourceOf('store')) refuse('--field is for one gateway on its own. Leave --store out.');
  if (certKey !== undefined && !cert) refuse('--cert-key needs --cert, its certificate.');
  const files = typeof cert === 'string' ? { cert: resolve(cert), key: resolve(certKey ?? cert) } : cert;
  return { host: sourceOf('host') === 'default' ? '0.0.0.0' : host, name, port: phonePort, setupPort, files };
}

function hostName(text: string): string {
  const name = domainToASCII(text.trim().replace(/\.$/, ''));
  if (HOST_NAME.test(name) && !isIP(name)) return name;
  throw new InvalidArgumentError('expected a host name, such as relief.local. An address would not outlast a move.');
}
