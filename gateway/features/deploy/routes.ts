import * as v from 'valibot';
import { checkName, isName } from '../../../runtime/acl/address.ts';
import { MidgeError, quote, suggest } from '../../../runtime/base/errors.ts';
import { type Bundle, verifyBundle } from '../../../runtime/bundle/bundle.ts';
import { verifyRollbackOrder } from '../../../runtime/bundle/rollback-order.ts';
import { DEFAULT_PROBATION, LONGEST_PROBATION } from '../../../runtime/host/deployment.ts';
import type { Caller } from '../../../runtime/node/api/caller.ts';
import { base64, type Call, count, route } from '../../../runtime/node/api/route.ts';
import { waitField } from '../../core/api/fields.ts';
import { noDevices, selectorFor } from '../../core/routes/selecting.ts';
import { checkConfig } from './config.ts';
import { abort, acceptFailures, pause, resume, skipWave } from './controls.ts';
import type { Deployer } from './deployer.ts';
import { newerBundles, type Preview, previewInstall, previewRemoval } from './preview.ts';
import { withoutDevices } from './progress.ts';
import { type Install, REMOVAL, type Rollout } from './rollout.ts';
import { isVisible, mayControl, type RolloutView, viewOf, withReasonsFor } from './rollout-views.ts';
import type { Target } from './target.ts';
import { planWaves, shareOf } from './waves.ts';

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
const REMOVE = { name: v.string(), to: v.string(), dryRun };
type RemoveInput = v.InferOutput<v.ObjectSchema<typeof REMOVE, undefined>>;
type InstallInput = v.InferOutput<v.ObjectSchema<typeof INSTALL, undefined>>;

export function rolloutRoutes(deployer: Deployer) {
  const control = (
    id: number,
    { caller, record }: Call,
    action: string,
    change: (rollout: Rollout) => void,
  ): RolloutView => {
    const rollout = find(deployer, id, caller);
    if (!mayControl(rollout, caller))
      throw new MidgeError('denied', `rollout ${id} is for more devices than the token "${caller.name}" is.`);
    record(action, `rollout ${id}`);
    change(rollout);
    return viewOf(deployer, rollout, caller);
  };
  const stateRoute = (action: 'pause' | 'resume' | 'abort') =>
    /** Pauses a rollout, resumes one that is paused, or aborts one. */
    route('POST', `/v1/rollouts/:id/${action}`, 'deploy', { id: count() }, ({ id }, call) =>
      control(id, call, action, (rollout) => ({ pause, resume, abort })[action](deployer, rollout)),
    );

  return [
    /** Begins to deploy a bundle, or with `dryRun` says what each device would do. */
    route('POST', '/v1/rollouts', 'deploy', INSTALL, (input, call) => install(deployer, input, call)),

    /** Begins to remove an agent and its state, or with `dryRun` says which devices have it. */
    route('POST', '/v1/removals', 'deploy', REMOVE, (input, call) => remove(deployer, input, call)),

    /** Lists unfinished rollouts, and the latest others. */
    route('GET', '/v1/rollouts', 'read', {}, (_, { caller }): Omit<RolloutView, 'devices'>[] =>
      deployer.rollouts.all
        .filter(({ record }, index, all) => record.state !== 'complete' || index >= all.length - LISTED)
        .filter((rollout) => isVisible(deployer, rollout, caller))
        .map((rollout) => withoutDevices(viewOf(deployer, rollout, caller))),
    ),

    // Whoever may deploy must be able to see how it goes.
    /** Gives each device's progress in a rollout, and with `wait` waits for a change from `revision`. */
    route(
      'GET',
      '/v1/rollouts/:id',
      ['read', 'deploy'],
      { id: count(), revision: v.optional(count()), wait: waitField },
      async ({ id, revision, wait }, { caller, signal }): Promise<RolloutView> => {
        const rollout = find(deployer, id, caller);
        if (rollout.revision === revision) await deployer.news.wait(wait, signal);
        return viewOf(deployer, rollout, caller);
      },
    ),

    stateRoute('pause'),
    stateRoute('resume'),
    stateRoute('abort'),

    /** Lets a halted rollout go on. `failures` must be the number of devices that it has failed on. */
    route('POST', '/v1/rollouts/:id/accept', 'deploy', { id: count(), failures: count() }, ({ id, failures }, call) =>
      control(id, call, `accept failures (${failures})`, (rollout) => acceptFailures(deployer, rollout, failures)),
    ),

    /** Starts the next wave without waiting for the present one. `wave` must be the number of the present one. */
    route('POST', '/v1/rollouts/:id/skip', 'deploy', { id: count(), wave: count() }, ({ id, wave }, call) =>
      control(id, call, `skip wave ${wave}`, (rollout) => skipWave(deployer, rollout, wave)),
    ),
  ];
}

async function install(deployer: Deployer, input: InstallInput, call: Call): Promise<RolloutView | Preview> {
  const selector = selectorFor(input.to, call.caller);
  const targets = deployer.locator.select(selector);
  // The device checks for itself. Checking here too spares the link, and tells the operator at once.
  const bundle = verifyBundle(input.bundle, deployer.trust.current);
  const agent = checkName(input.name ?? bundle.manifest.name);
  const terms = termsOf(deployer, bundle, agent, input);
  const waves = planWaves(targets.length, input.canary, input.wave);
  const isStaged = input.canary !== undefined || input.wave !== undefined;
  const tolerated = input.maxFailures ?? (isStaged ? '0' : undefined);
  const maxFailures = tolerated === undefined ? null : shareOf(tolerated, targets.length, Math.floor);
  if (isStaged && targets.length === 0) throw noDevices(selector);
  deployer.rollouts.checkRoomForInstall();
  if (terms.swapOut) checkAgentExists(deployer, terms.swapOut, targets);
  if (input.dryRun) {
    const previews = targets.map((target) =>
      previewInstall(deployer, deployer.locator.viewOf(target, agent), agent, bundle, input.rollback !== undefined),
    );
    const devices = withReasonsFor(deployer, call.caller, await Promise.all(previews));
    return { devices, waves, newer: newerBundles(deployer, targets, agent, bundle) };
  }
  const what = `${terms.app} ${terms.version} (${bundle.id.slice(0, 8)})${agent === terms.app ? '' : ` as ${agent}`}`;
  const author = authorOf(call, terms.rollbacks.length > 0 ? 'roll back' : 'deploy', `${what} to ${input.to}`);
  deployer.bundles.add(bundle, input.sourceMap);
  const intent = { agent, to: input.to, selector, install: terms, waves, maxFailures, ...author };
  return viewOf(deployer, deployer.begin(intent), call.caller);
}

function remove(deployer: Deployer, { name, to, dryRun }: RemoveInput, call: Call): RolloutView | Preview {
  const agent = checkName(name);
  const selector = selectorFor(to, call.caller);
  const views = deployer.locator.select(selector).map((target) => deployer.locator.viewOf(target, agent));
  checkAgentExists(deployer, agent, views);
  if (dryRun) return { devices: views.map((view) => previewRemoval(view, agent)), waves: [], newer: [] };
  const author = authorOf(call, 'remove agent', `${agent} from ${to}`);
  return viewOf(deployer, deployer.begin({ agent, to, selector, ...REMOVAL, ...author }), call.caller);
}

/** Enters a rollout in the audit log. */
const authorOf = ({ caller, record }: Call, action: string, subject: string) => ({
  by: caller.name,
  scope: caller.labels,
  auditEntry: record(action, subject),
});

function termsOf(deployer: Deployer, { id, manifest }: Bundle, agent: string, input: InstallInput): Install {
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
    swapOut: input.swapOut === undefined ? null : checkName(input.swapOut),
    rollbacks,
  };
}

function checkAgentExists(deployer: Deployer, agent: string, targets: readonly Target[]): void {
  if (targets.some(({ agents }) => agents.has(agent)) || deployer.rollouts.callsFor(agent)) return;
  // Leave out visitors, whose names would reveal their home nodes.
  const names = [...new Set(targets.slice(0, 100).flatMap(({ agents }) => [...agents.keys()]))].filter(isName);
  throw new MidgeError('not-found', `there is no agent ${quote(agent)} there. ${suggest(agent, names.slice(0, 1000))}`);
}

function find(deployer: Deployer, id: number, caller: Caller): Rollout {
  const rollout = deployer.rollouts.get(id);
  if (rollout && isVisible(deployer, rollout, caller)) return rollout;
  throw new MidgeError('not-found', `there is no rollout ${id}. \`midge rollout list\` shows the latest.`);
}
