import { MidgeError } from '../base/errors.ts';
import { decodeStored, encodeCbor } from '../encoding/cbor.ts';
import { type Loss, mayBeLost, readLosses } from '../store/damage.ts';
import type { Journal } from '../store/journal.ts';
import { Agent } from './agent.ts';
import { restoreContact } from './contacts.ts';
import type { HostCore } from './core.ts';
import { bundlesOf, type Deployment } from './deployment.ts';

/**
 * Reads what the last run stored, and starts nothing.
 * @returns for each task that it left open, a way to tell whoever was waiting
 */
export async function restore(core: HostCore): Promise<(() => void)[]> {
  const { services, agents, apps, ids, heaps, mail, savedStates, tasks, timers } = core;
  const leftOpen: (() => void)[] = [];
  const losses = await readLosses(services.journal);
  for (const part of [apps, savedStates]) await part.restore();
  for await (const [name, bytes] of services.journal.scan('agent/')) {
    const agent = new Agent(name, services.node, decodeStored<Deployment>(bytes));
    if (agent.deployment.stopped || agent.deployment.parked) agent.phase = 'stopped';
    agents.set(name, agent);
    for (const id of bundlesOf(agent.deployment)) await apps.adopt(id);
  }
  const readers: Record<string, (agent: Agent, bytes: Uint8Array, id: string) => unknown> = {
    state: (agent, bytes) => heaps.keep(agent, undefined, new Uint8Array(bytes)),
    writers: restoreContact('writers'),
    awaited: restoreContact('awaited'),
    timers: (agent, bytes) => timers.restore(agent, bytes),
    mail: (agent, bytes, id) => mail.restore(agent, id, bytes),
    task: (agent, bytes, id) => {
      ids.reserve(Number(id));
      leftOpen.push(() => tasks.failStored(agent, id, bytes));
    },
  };
  for (const [kind, read] of Object.entries(readers)) {
    for await (const [key, bytes] of services.journal.scan(`${kind}/`)) {
      const [name = '', id = ''] = key.split('/');
      const agent = agents.get(name);
      if (agent) read(agent, bytes, id);
      // Its agent was lost to damage, and one that is deployed in its place must start afresh.
      else if (losses) services.journal.delete(`${kind}/${key}`);
      else throw new MidgeError('storage', `the data holds ${kind} of "${name}", and no such agent. Restore a backup.`);
    }
  }
  if (losses) for (const agent of agents.values()) await stopIfDamaged(agent, losses, services.journal);
  return leftOpen;
}

/** Without its state it would act on its defaults, and without a timer it might never switch something off. */
async function stopIfDamaged(agent: Agent, losses: readonly Loss[], journal: Journal): Promise<void> {
  for (const kind of ['state', 'timers']) {
    const key = `${kind}/${agent.name}`;
    if (!mayBeLost(key, losses) || (await journal.get(key))) continue;
    agent.phase = 'stopped';
    agent.problem = `damage to the disk cost it its ${kind}. To go on without, run \`midge agent start ${agent.address}\`.`;
    agent.deployment = { ...agent.deployment, stopped: true };
    journal.put(`agent/${agent.name}`, encodeCbor(agent.deployment));
    return;
  }
}
