import { toHex } from '../../../runtime/encoding/bytes.ts';
import type { Label } from '../../../runtime/features/mobility/snapshot.ts';
import type { AgentStatus } from '../../../runtime/host/status.ts';

/** The status of an agent that has moved, from the label of its snapshot. */
export function statusFrom(name: string, { app, version, bundle, tag, stopped }: Label): AgentStatus {
  const calm = { parked: false, onProbation: false, setback: null, slowed: false, problem: null };
  return { name, app, version, bundle: toHex(bundle), tag, phase: stopped ? 'stopped' : 'started', ...calm };
}
