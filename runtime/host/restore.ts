import { MidgeError } from '../base/errors.ts';
import { type Loss, mayBeLost } from '../store/damage.ts';
import type { Journal } from '../store/journal.ts';
import { type StoredTable, subkey } from '../store/table.ts';
import { Agent } from './agent.ts';
import { contactsOf } from './contacts.ts';
import type { HostCore } from './core.ts';
import { bundlesOf } from './deployment.ts';
import { AGENTS, CONTACTS, MAIL, STATES, TASKS, TIMERS } from './tables.ts';

/**
 * Reads what the last run stored, and starts nothing.
 * @returns for each task that it left open, a function that tells whoever was waiting
 */
export async function restore(core: HostCore): Promise<(() => void)[]> {
  const { services, agents, apps, ids, heaps, mail, savedStates, tasks, timers } = core;
  const { journal } = services;
  const { losses } = journal;
  const leftOpen: (() => void)[] = [];

  /** Nothing if the agent was lost to damage. Its rows must then go, so that one deployed in its place starts afresh. */
  function ownerOf({ prefix }: { prefix: string }, name: string): Agent | undefined {
    if (agents.has(name) || losses) return agents.get(name);
    const kind = prefix.slice(0, -1);
    throw new MidgeError('storage', `the data holds ${kind} of "${name}", and no such agent. Restore a backup.`);
  }

  async function read<Row>(
    table: StoredTable<Row>,
    take: (agent: Agent, row: Row, key: string) => void,
  ): Promise<void> {
    for await (const [name, key, row] of table.scanByOwner(journal)) {
      const agent = ownerOf(table, name);
      if (agent) take(agent, row, key);
      else table.delete(journal, key ? subkey(name, key) : name);
    }
  }

  await apps.restore();
  await savedStates.restore();
  for await (const [name, deployment] of AGENTS.scan(journal)) {
    const agent = new Agent(name, services.node, deployment);
    if (deployment.stopped || deployment.parked) agent.phase = 'stopped';
    agents.set(name, agent);
    for (const id of bundlesOf(deployment)) await apps.adopt(id);
  }
  await read(STATES, (agent, bytes) => heaps.keep(agent, undefined, new Uint8Array(bytes)));
  await read(CONTACTS.writers, (agent, entry, key) => contactsOf(agent, 'writers').restore(key, entry));
  await read(CONTACTS.awaited, (agent, entry, key) => contactsOf(agent, 'awaited').restore(key, entry));
  await read(TIMERS, (agent, stored) => timers.restore(agent, stored));
  await mail.restore((name) => ownerOf(MAIL, name));
  await read(TASKS, (agent, question, id) => {
    ids.reserve(Number(id));
    leftOpen.push(() => tasks.failStored(agent, id, question));
  });
  if (losses) for (const agent of agents.values()) await stopIfDamaged(agent, losses, journal);
  return leftOpen;
}

/** Without its state it would act on its defaults, and without a timer it might never switch something off. */
async function stopIfDamaged(agent: Agent, losses: readonly Loss[], journal: Journal): Promise<void> {
  for (const [kind, table] of Object.entries({ state: STATES, timers: TIMERS })) {
    if (!mayBeLost(table.keyOf(agent.name), losses) || (await table.get(journal, agent.name))) continue;
    agent.phase = 'stopped';
    agent.problem = `damage to the disk cost it its ${kind}. To go on without, run \`midge agent start ${agent.address}\`.`;
    agent.deployment = { ...agent.deployment, stopped: true };
    AGENTS.put(journal, agent.name, agent.deployment);
    return;
  }
}
