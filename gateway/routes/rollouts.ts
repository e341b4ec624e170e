import * as v from 'valibot';
import { checkName } from '../../runtime/acl/address.ts';
import { type Bundle, verifyBundle } from '../../runtime/bundle/bundle.ts';
import { verifyRollbackOrder } from '../../runtime/bundle/rollback-order.ts';
import { encodeCbor } from '../../runtime/encoding/cbor.ts';
import { fromJson } from '../../runtime/encoding/json.ts';
import { isObject, type Value, type ValueObject } from '../../runtime/encoding/value.ts';
import { MidgeError, quote, suggest } from '../../runtime/errors.ts';
import { DEFAULT_PROBATION, LONGEST_PROBATION } from '../../runtime/host/deployment.ts';
import { base64, type Call, count, milliseconds, type Route, route } from '../../runtime/node/api.ts';
import type { Caller } from '../../runtime/node/caller.ts';
import { formatSize, KiB } from '../../runtime/units.ts';
import { newerBundles, type Preview, previewInstall, previewRemoval } from '../deploying/preview.ts';
import type { Progress, RolloutSummary } from '../deploying/progress.ts';
import type { Install, Rollout } from '../deploying/rollout.ts';
import { planWaves, shareOf } from '../deploying/waves.ts';
import type { Gateway } from '../gateway.ts';
import { hasAll } from '../labels.ts';
import { noDevices, select } from './selecting.ts';

/** With the largest bundle, it must still fit one message. */
const LARGEST_CONFIG = 12 * KiB;
const LISTED = 100;

const optionalText = v.optional(v.string());
const dryRun = v.optional(v.boolean(), false);

const INSTALL = {
  bundle: base64,
  to: v.string(),
  sourceMap: optionalText,
  name: optionalText,
  config: v.optional(v.unknown()),
  pinned: v.optional(v.boolean()),
  probation: v.optional(v.pipe(count(), v.maxValue(LONGEST_PROBATION, 'it may be a day at most')), DEFAULT_PROBATION),
  swapOut: optionalText,
  /** Signed orders. An empty list asks what a rollback would do. */
  rollback: v.optional(v.pipe(v.array(base64), v.maxLength(256))),
  canary: optionalText,
  wave: optionalText,
  maxFailures: optionalText,
  dryRun,
};
type InstallInput = v.InferOutput<v.ObjectSchema<typeof INSTALL, undefined>>;

export function rolloutRoutes(gateway: Gateway): Route[] {
  const { deployer } = gateway;
  const control = (action: 'pause' | 'resume' | 'abort'): Route =>
    route('POST', `/v1/rollouts/:id/${action}`, 'deploy', { id: count() }, ({ id }, { caller, record }): Progress => {
      const rollout = find(gateway, id, caller);
      const { names, labels } = rollout.record.selector;
      if (!hasAll(labels, caller.labels) && !(names.length > 0 && names.every(caller.reaches))) {
        throw new MidgeError('denied', `rollout ${id} is for more devices than the token "${caller.name}" is.`);
      }
      record(action, `rollout ${id}`);
      deployer[action](rollout);
      return deployer.progressOf(rollout, caller.reaches);
    });

  return [
    route('POST', '/v1/rollouts', 'deploy', INSTALL, (input, call) => install(gateway, input, call)),

    route(
      'POST',
      '/v1/removals',
      'deploy',
      { name: v.string(), to: v.string(), dryRun },
      ({ name, to, dryRun }, call) => remove(gateway, name, to, dryRun, call),
    ),

    route('GET', '/v1/rollouts', 'read', {}, (_, { caller }): RolloutSummary[] =>
      deployer.rollouts.all
        .filter(({ record }, index, all) => record.state !== 'complete' || index >= all.length - LISTED)
        .filter((rollout) => isVisible(gateway, rollout, caller))
        .map((rollout) => {
          const { devices: _, ...summary } = deployer.progressOf(rollout, caller.reaches);
          return summary;
        }),
    ),

    // Whoever may deploy must be able to see how it goes.
    route(
      'GET',
      '/v1/rollouts/:id',
      ['read', 'deploy'],
      { id: count(), revision: v.optional(count()), wait: v.optional(milliseconds, 0) },
      async ({ id, revision, wait }, { caller, signal }): Promise<Progress> => {
        const rollout = find(gateway, id, caller);
        if (rollout.revision === revision) await deployer.news.wait(wait, signal);
        return deployer.progressOf(rollout, caller.reaches);
      },
    ),

    control('pause'),
    control('resume'),
    control('abort'),
  ];
}

async function install(gateway: Gateway, input: InstallInput, { caller, record }: Call): Promise<Progress | Preview> {
  const { deployer } = gateway;
  const { selector, targets } = select(gateway, input.to, caller);
  // The device checks for itself. Checking here too spares the link, and tells the operator at once.
  const bundle = verifyBundle(input.bundle, deployer.trust.current);
  const agent = checkName(input.name ?? bundle.manifest.name);
  const terms = termsOf(gateway, bundle, agent, input);
  const waves = planWaves(targets.length, input.canary, input.wave);
  const isStaged = input.canary !== undefined || input.wave !== undefined;
  const tolerated = input.maxFailures ?? (isStaged ? '0' : undefined);
  const maxFailures = tolerated === undefined ? null : shareOf(tolerated, targets.length, Math.floor);
  if (isStaged && targets.length === 0) throw noDevices(selector);
  deployer.rollouts.checkRoomForInstall();
  if (terms.swapOut) checkSomebodyHas(gateway, terms.swapOut, targets);
  if (input.dryRun) {
    const previews = targets.map((target) =>
      previewInstall(deployer, deployer.whereabouts.viewOf(target, agent), agent, bundle, input.rollback !== undefined),
    );
    return { devices: await Promise.all(previews), waves, newer: newerBundles(deployer, targets, agent, bundle) };
  }
  const what = `${terms.app} ${terms.version} (${bundle.id.slice(0, 8)})${agent === terms.app ? '' : ` as ${agent}`}`;
  const auditEntry = record(terms.rollbacks.length > 0 ? 'roll back' : 'deploy', `${what} to ${input.to}`);
  deployer.library.add(bundle, input.sourceMap);
  const intent = {
    agent,
    to: input.to,
    selector,
    install: terms,
    waves,
    maxFailures,
    by: caller.name,
    scope: caller.labels,
    auditEntry,
  };
  return deployer.progressOf(deployer.begin(intent));
}

function remove(gateway: Gateway, agent: string, to: string, isDryRun: boolean, call: Call): Progress | Preview {
  const { deployer } = gateway;
  const { selector, targets } = select(gateway, to, call.caller);
  checkSomebodyHas(
    gateway,
    agent,
    targets.map((target) => deployer.whereabouts.viewOf(target, agent)),
  );
  if (isDryRun)
    return {
      devices: targets.map((target) => previewRemoval(deployer.whereabouts.viewOf(target, agent), agent)),
      waves: [],
      newer: [],
    };
  const auditEntry = call.record('remove agent', `${agent} from ${to}`);
  const intent = {
    agent,
    to,
    selector,
    install: null,
    waves: [],
    maxFailures: null,
    by: call.caller.name,
    scope: call.caller.labels,
    auditEntry,
  };
  return deployer.progressOf(deployer.begin(intent));
}

function termsOf({ deployer }: Gateway, { id, manifest }: Bundle, agent: string, input: InstallInput): Install {
  const rollbacks = (input.rollback ?? []).map((order) => {
    const { from, to } = verifyRollbackOrder(order, deployer.trust.current);
    if (to !== id) throw new MidgeError('bad-input', 'the rollback order is for going back to another bundle.');
    return { from, order };
  });
  if (input.swapOut === agent) throw new MidgeError('bad-input', `${agent} cannot be swapped out for itself.`);
  return {
    bundle: id,
    app: manifest.name,
    version: manifest.version,
    config: input.config === undefined ? null : checkConfig(input.config, manifest.config),
    pinned: input.pinned ?? null,
    probation: input.probation,
    swapOut: input.swapOut ?? null,
    rollbacks,
  };
}

/** A mistyped key would leave the default in force, and nobody would know. An app with no defaults takes any. */
export function checkConfig(json: unknown, defaults: ValueObject): ValueObject {
  const config = fromJson(json, 'config');
  if (!isObject(config)) throw new MidgeError('bad-input', '"config" must be an object.');
  const known = Object.keys(defaults);
  const unknown = known.length > 0 ? Object.keys(config).find((key) => !known.includes(key)) : undefined;
  if (unknown !== undefined) {
    throw new MidgeError(
      'bad-input',
      `"config" in agent.json has no ${quote(unknown)} to override. ${suggest(unknown, known)}`,
    );
  }
  const quoted = known.find((key) => isQuoted(config[key], defaults[key]));
  if (quoted !== undefined) {
    throw new MidgeError(
      'bad-input',
      `${quote(quoted)} is text here, and a ${typeof defaults[quoted]} in agent.json. Take the quotes off.`,
    );
  }
  if (encodeCbor(config).length <= LARGEST_CONFIG) return config;
  throw new MidgeError('too-large', `the config is larger than the limit of ${formatSize(LARGEST_CONFIG)}.`);
}

/** `"false"` is true, and `"2" + 1` is 21. Other text may be a setting of its own, such as `"none"`. */
function isQuoted(given: Value | undefined, usual: Value | undefined): boolean {
  if (typeof given !== 'string') return false;
  return typeof usual === 'number'
    ? /^-?[\d.]+$/.test(given)
    : typeof usual === 'boolean' && /^(true|false)$/i.test(given);
}

function checkSomebodyHas(
  { deployer }: Gateway,
  agent: string,
  targets: readonly { agents: ReadonlyMap<string, unknown> }[],
): void {
  if (targets.some(({ agents }) => agents.has(agent)) || deployer.rollouts.callsFor(agent)) return;
  const names = [...new Set(targets.slice(0, 100).flatMap(({ agents }) => [...agents.keys()]))];
  throw new MidgeError('not-found', `there is no agent ${quote(agent)} there. ${suggest(agent, names.slice(0, 1000))}`);
}

function find(gateway: Gateway, id: number, caller: Caller): Rollout {
  const rollout = gateway.deployer.rollouts.get(id);
  if (rollout && isVisible(gateway, rollout, caller)) return rollout;
  throw new MidgeError('not-found', `there is no rollout ${id}. \`midge rollout list\` shows the latest.`);
}

const isVisible = ({ deployer }: Gateway, rollout: Rollout, caller: Caller): boolean =>
  hasAll(rollout.record.selector.labels, caller.labels) || deployer.progressOf(rollout, caller.reaches).total > 0;
