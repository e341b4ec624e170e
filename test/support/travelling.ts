import { buildAgent } from '../../cli/building/build-agent.ts';
import { mobility } from '../../runtime/features/mobility/feature.ts';
import { DEFAULT_VISITORS } from '../../runtime/features/mobility/visitors.ts';
import { OperatedFleet } from './operated-fleet.ts';
import { engine, ROOT_SECRET, sign } from './world.ts';

/** It notes what happens to it, and runs whatever it is sent. `parts` may replace any of its own. */
export const scout = (manifest = {}, parts = '', key = undefined) =>
  sign(
    `state: { events: [], count: 0 },
     create(ctx) { ctx.state.events.push('create'); },
     arrive(ctx, { from, reason }) { ctx.state.events.push(reason + ' ' + from + '>' + ctx.here()); },
     moveFailed(ctx, { code, message }) { ctx.state.events.push(code + ': ' + message); },
     timers: { tick(ctx) { ctx.state.events.push('tick ' + ctx.here()); } },
     actions: {
       go: (ctx, { to, timeout }) => ctx.moveTo(to, { timeout }),
       add: (ctx) => ++ctx.state.count,
       run: (ctx, code) => eval(code),
       uses: (ctx) => [ctx.space, setTimeout] && null,
     },
     ${parts}`,
    { name: 'scout', grants: ['move', 'spawn', 'space'], ...manifest },
    key,
  );

export const shipped = async (name) => (await buildAgent(`firmware-bundles/${name}`, ROOT_SECRET, engine)).bytes;

export async function welcomeVisitors(fleet) {
  fleet.gatewayOptions.visitors = { ...DEFAULT_VISITORS, publishers: ['*'] };
  fleet.gateway.node.features.use(mobility).visitors = fleet.gatewayOptions.visitors;
  await fleet.post('labels', { to: 'all', set: ['visitors=all'] });
}

/** Devices `a`, `b` and `c`, with a scout deployed to `a`. */
export async function scoutingFleet(bundle = scout(), options = {}) {
  const fleet = await OperatedFleet.of({ a: 'site=north', b: 'site=north', c: 'site=south' }, options);
  await welcomeVisitors(fleet);
  if (bundle) await fleet.deploy(bundle, 'a', { probation: 0 });
  const call = async (action, args, address = 'scout@a') => {
    const answer = await fleet.gateway.call(address, action, args);
    await fleet.pass(1000);
    return answer;
  };
  return {
    fleet,
    call,
    run: (code, address) => call('run', code, address),
    events: (address) => call('run', 'ctx.state.events', address),
    /** The nodes that really have an agent of that address. */
    places: (address = 'scout@a') =>
      [fleet.gateway, ...fleet.devices]
        .filter(({ up }) => up?.node.host.status(up.node.features.use(mobility).records.nameOf(address)))
        .map(({ name = 'gateway' }) => name),
  };
}
