import { MidgeError } from '../../runtime/base/errors.ts';
import { KiB } from '../../runtime/base/units.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { readBytes } from '../../runtime/platform/node/files.ts';
import { readJsonObject } from '../../runtime/platform/node/json-file.ts';
import type { ApiClient, ApiOptions } from '../api/client.ts';
import { retryUntil } from '../api/retry.ts';
import { orShipped } from '../building/shipped.ts';
import { obtainBundle, signerOf, signOrders } from '../building/signing.ts';
import { showPreview } from '../fleet/rollout-view.ts';
import { type WatchOptions, waitOption, watchRollout, watchTimeoutOption } from '../fleet/rollout-watch.ts';
import { collect, counterOption, duration, keyOption, moreTargets, TARGETS } from '../options/common.ts';
import type { Verb } from './verb.ts';

interface Options extends ApiOptions, WatchOptions {
  readonly to: string;
  readonly key?: string;
  readonly as?: string;
  readonly config?: string;
  readonly pin?: boolean;
  readonly probation?: number;
  readonly swapOut?: string;
  readonly rollback?: true;
  readonly order?: string[];
  readonly counter?: number;
  readonly canary?: string;
  readonly wave?: string;
  readonly maxFailures?: string;
  readonly dryRun?: true;
}

const ENROLMENT_TIME = 2000;

export const deploy: Verb = (program) =>
  program
    .verb(
      'deploy <bundle-or-dir>',
      'install an agent, or swap in its new version, now or when each device next connects',
      'midge deploy counter.midge --to pi-1',
      'midge deploy firmware-bundles/relay --key fleet.key --to pi-1',
      'midge deploy counter --key fleet.key --to site=north --as counter-2 --config north.json',
      'midge deploy counter.midge --to all --canary 5% --wait 95% --timeout 30m',
      'midge deploy counter-1.0.0.midge --to all --rollback --key fleet.key',
    )
    .requiredOption('--to <devices>', `${TARGETS}, or "gateway"`, moreTargets)
    .addOption(keyOption())
    .option('--as <name>', "the agent's name, if not the app's")
    .option('--config <file>', "a JSON file of overrides for the agent's config")
    .option('--pin', 'keep it awake, for the least delay')
    .option('--no-pin', 'let it sleep again')
    .option('--swap-out <agent>', 'make room by parking this agent, whose state is kept for its return')
    .option('--probation <time>', 'how long it must run before it counts as good (default: 60s)', duration)
    .option('--canary <share>', 'go in waves, the first of this size, such as 5% or 2 (default with --wave: 1)')
    .option('--wave <share>', 'the size of each later wave (default with --canary: 25%)')
    .option('--max-failures <share>', 'halt once more devices than this have failed (default with waves: 0)')
    .option('--rollback', 'go back to this older version, by an order signed with --key')
    .addOption(counterOption())
    .option('--order <file>', 'roll back by an order from `midge trust rollback`', collect)
    .option('--dry-run', 'show what each device would do, and change nothing')
    .addOption(waitOption())
    .option('--no-wait', 'return as soon as the gateway has it')
    .addOption(watchTimeoutOption())
    .apiAction(async (api, target: string, options: Options) => {
      const { to, probation, swapOut, canary, wave, maxFailures, order } = options;
      const signer = signerOf(options.key);
      const config = options.config === undefined ? undefined : readJsonObject(options.config);
      const { bytes, sourceMap } = await obtainBundle(orShipped(target), signer);
      const terms = {
        to,
        name: options.as,
        config,
        pinned: options.pin,
        probation,
        swapOut,
        canary,
        wave,
        maxFailures,
      };
      const rollback = order?.map((file) => toBase64(readBytes(file, KiB)));
      const fields = { ...terms, bundle: toBase64(bytes), rollback };
      if (options.rollback) fields.rollback ??= [];
      const preview = () => api.call('POST', 'rollouts', { ...fields, dryRun: true as const });
      if (options.dryRun) return showPreview(await preview(), options.json);
      if (options.rollback && !order)
        fields.rollback = await signOrders(bytes, await preview(), signer, options.counter);
      const begin = () => api.call('POST', 'rollouts', { ...fields, sourceMap });
      await watchRollout(api, await begin().catch((error) => untilEnrolled(api, to, error).then(begin)), options);
    });

/** A `midge sim` that was started just before this command may be about to enrol the device that was not found. */
async function untilEnrolled(api: ApiClient, to: string, refusal: unknown): Promise<void> {
  const isMissing = (error: unknown): boolean => error instanceof MidgeError && error.code === 'not-found';
  const look = async (): Promise<void> => {
    if ((await api.get('devices', { to })).devices.length === 0) throw refusal;
  };
  if (!isMissing(refusal)) throw refusal;
  await retryUntil(performance.now() + ENROLMENT_TIME, look, isMissing).catch(() => Promise.reject(refusal));
}
