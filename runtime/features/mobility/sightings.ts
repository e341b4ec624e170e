import type { FrozenAgent, MigrationRecords } from './records.ts';
import { labelOf } from './snapshot.ts';
import type { MigrationMetadata, Sighting } from './steps.ts';

/** Each agent that is on this node in the course of a journey, for a gateway that no longer trusts its own record. */
export function sightingsIn(records: MigrationRecords): Sighting[] {
  const { hosted, frozen } = records;
  const running = hosted.keys().flatMap((agent): Sighting[] => {
    const deployment = records.agentAt(agent)?.deployment;
    return deployment
      ? [{ agent, label: labelOf(deployment), stage: 'alive', ...termsOf(hosted.get(agent)?.passport) }]
      : [];
  });
  return [...running, ...frozen.keys().map((agent) => frozenSighting(agent, frozen.get(agent) as FrozenAgent))];
}

function frozenSighting(agent: string, record: FrozenAgent): Sighting {
  const entry = record.stage === 'expected' ? record.entry : undefined;
  const stage = entry ? 'alive' : record.stage === 'offered' ? 'offered' : 'frozen';
  return { agent, label: labelOf(record.luggage), stage, ...termsOf(entry?.passport) };
}

const termsOf = (passport: MigrationMetadata | null | undefined): Pick<Sighting, 'passport'> =>
  passport ? { passport } : {};
