import type { Outcome } from '../../gateway/orders.ts';
import { MidgeError } from '../../runtime/errors.ts';
import type { Installed } from '../../runtime/host/host.ts';
import { ApiClient, type ApiOptions, withApiOptions } from '../api-client.ts';
import { type BundleSource, buildFolder, isFolder, readBundleFile } from '../building/bundle-source.ts';
import { readJsonObject } from '../json-file.ts';
import { printOutcome, timeoutOption } from '../outcome.ts';
import { type Verb, verb } from '../verb.ts';
import { keyOption } from './build.ts';

interface Options extends ApiOptions {
  readonly to: string;
  readonly key?: string;
  readonly as?: string;
  readonly config?: string;
  readonly pin?: boolean;
  readonly timeout: number;
}

const VERBS = { installed: 'Installed', swapped: 'Swapped in', unchanged: 'Already there:' };

export const deploy: Verb = (program) =>
  withApiOptions(
    verb(
      program,
      'deploy <bundle-or-dir>',
      'install an agent on a node, or swap in its new version',
      'midge deploy counter.midge --to pi-1',
      'midge deploy counter --key fleet.key --to pi-1 --as counter-2 --config site.json',
    )
      .requiredOption('--to <name>', 'a device, or "gateway"')
      .addOption(keyOption())
      .option('--as <name>', "the agent's name, if not the app's")
      .option('--config <file>', "a JSON file of overrides for the agent's config")
      .option('--pin', 'keep it awake, for the least delay')
      .option('--no-pin', 'let it sleep again')
      .addOption(timeoutOption('60s')),
  ).action(async (target: string, options: Options) => {
    const api = new ApiClient(options);
    const config = options.config === undefined ? undefined : readJsonObject(options.config);
    const { bytes, sourceMap } = await obtainBundle(target, options.key);
    const fields = {
      bundle: Buffer.from(bytes).toString('base64'),
      sourceMap,
      name: options.as,
      config,
      pinned: options.pin,
      wait: options.timeout,
    };
    const outcome = await api.call<Outcome<Installed>>(
      'POST',
      `nodes/${encodeURIComponent(options.to)}/agents`,
      fields,
    );
    printOutcome(
      outcome,
      options.json,
      ({ outcome, app, version, name, phase }) =>
        `${VERBS[outcome]} ${app} ${version} as ${name}@${options.to}. It is ${phase}.`,
    );
  });

async function obtainBundle(target: string, keyFile: string | undefined): Promise<BundleSource> {
  if (!isFolder(target)) return readBundleFile(target);
  if (keyFile === undefined)
    throw new MidgeError('bad-input', `${target} is a folder, so it must be signed first. Add --key FILE.`);
  const [{ readSecretKey }, { createEngine }] = await Promise.all([
    import('../keys.ts'),
    import('../../runtime/nodejs/engine-platform.ts'),
  ]);
  return buildFolder(target, readSecretKey(keyFile), createEngine());
}
