import type { MigrationRecords, Passage } from './records.ts';
import { labelOf } from './snapshot.ts';
import type { MigrationMetadata, Sighting } from './steps.ts';

/** Each agent that is on this node in the course of a journey, for a gateway that no longer trusts its own record. */
export function sightingsIn(papers: MigrationRecords): Sighting[] {
  const { stays, passages, host } = papers;
  const staying = stays.keys().flatMap((agent): Sighting[] => {
    const deployment = host.porter.agents.get(papers.nameOf(agent))?.deployment;
    return deployment
      ? [{ agent, label: labelOf(deployment), stage: 'alive', ...termsOf(stays.get(agent)?.passport) }]
      : [];
  });
  return [...staying, ...passages.keys().map((agent) => inPassage(agent, passages.get(agent) as Passage))];
}

function inPassage(agent: string, passage: Passage): Sighting {
  const entry = passage.stage === 'expected' ? passage.entry : undefined;
  const stage = entry ? 'alive' : passage.stage === 'offered' ? 'offered' : 'frozen';
  return { agent, label: labelOf(passage.luggage), stage, ...termsOf(entry?.passport) };
}

const termsOf = (passport: MigrationMetadata | null | undefined): Pick<Sighting, 'passport'> =>
  passport ? { passport } : {};
