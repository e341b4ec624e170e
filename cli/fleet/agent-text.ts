import { formatSize } from '../../runtime/base/units.ts';
import type { AgentDetails, AgentStatus } from '../../runtime/host/status.ts';

export function describePhase(status: AgentStatus): string {
  const { phase, parked, onProbation, slowed, problem, failing, setback, version } = status;
  const condition = parked ? 'swapped out' : failing && !problem ? 'failing' : phase;
  const marks = [condition, onProbation && 'on probation', slowed && 'slowed'].filter(Boolean).join(', ');
  if (problem || failing) return `${marks}: ${problem ?? failing}`;
  if (!setback) return marks;
  return `${marks}; ${setback.version === version ? 'a deployment' : setback.version} failed its probation: ${setback.reason}`;
}

export function describeAgent(details: AgentDetails, address: string): string {
  const { heap, state } = details;
  const rows = {
    agent: `${address}, running ${details.app} ${details.version}`,
    phase: `${describePhase(details)} (${details.pinned ? 'pinned awake' : details.awake ? 'awake' : 'asleep'})`,
    heap: `${formatSize(heap.used)} used, ${formatSize(heap.peak)} at its peak, of ${formatSize(heap.limit)}`,
    turns: details.turns,
    failures: details.failures,
    cpu: `${details.cpuMilliseconds} ms of counted work`,
    mail: `${details.mail} waiting`,
    timers: details.timers.join(', ') || 'none',
    actions: details.actions.join(', ') || 'none',
    config: JSON.stringify(details.config),
    state: state === undefined ? `${formatSize(details.stateBytes)}, too large to show` : JSON.stringify(state),
  };
  return Object.entries(rows)
    .map(([name, value]) => `${name.padEnd(9)} ${value}`)
    .join('\n');
}
