import type { Value, ValueObject } from '../encoding/value.ts';
import type { Agent, Phase } from './agent.ts';
import type { Setback } from './deployment.ts';
import { isSlowed } from './throttle.ts';

/** What `midge ls` shows of an agent. */
export type AgentStatus = {
  readonly name: string;
  readonly app: string;
  readonly version: string;
  readonly bundle: string;
  /** The gateway's id for the deployment. */
  readonly tag: string;
  readonly phase: Phase;
  /** It has been swapped out, and its state waits for its return. */
  readonly parked: boolean;
  readonly onProbation: boolean;
  /** The latest version that failed its probation. */
  readonly setback: Setback | null;
  /** It keeps breaking its limits, and is made to rest after each time. */
  readonly slowed: boolean;
  /** Why it could not start. */
  readonly problem: string | null;
  /** Why it counts as failing, until it has recovered. */
  readonly failing?: string;
};

/** What `midge agent inspect` shows. Counts are since the node started; sizes are in bytes. */
export type AgentDetails = AgentStatus & {
  readonly config: ValueObject;
  readonly pinned: boolean;
  readonly awake: boolean;
  readonly heap: { readonly used: number; readonly peak: number; readonly limit: number };
  readonly turns: number;
  readonly failures: number;
  readonly cpuMilliseconds: number;
  readonly mail: number;
  readonly timers: readonly string[];
  /** What `midge send` can call, while it runs. */
  readonly actions: readonly string[];
  readonly stateBytes: number;
  /** Left out if it would not fit in a message. */
  readonly state?: Value;
};

export function statusOf(agent: Agent): AgentStatus {
  const { name, deployment, phase, problem = null, failing } = agent;
  const { app, version, bundle, tag, parked, probation, setback } = deployment;
  const onProbation = probation !== null;
  const slowed = isSlowed(agent);
  const status = { name, app, version, bundle, tag, phase, parked, onProbation, setback, slowed, problem };
  return failing === undefined ? status : { ...status, failing };
}

export const isInTrouble = ({ failing, slowed, problem, setback }: AgentStatus): boolean =>
  Boolean(failing || slowed || problem || setback);

export function detailsOf(agent: Agent, usedHeap: number): AgentDetails {
  const { config, pinned } = agent.deployment;
  return {
    ...statusOf(agent),
    config: { ...agent.app?.manifest.config, ...config },
    pinned,
    awake: agent.snapshot?.isAsleep === false,
    heap: { used: usedHeap, peak: Math.max(usedHeap, agent.peakHeap), limit: agent.app?.program.memory ?? 0 },
    turns: agent.turns,
    failures: agent.failures,
    cpuMilliseconds: Math.round(agent.cpuTime * 100) / 100,
    mail: agent.mailbox?.count ?? 0,
    timers: [...(agent.timers?.keys() ?? [])],
    actions: agent.app?.program.outline.action ?? [],
    stateBytes: agent.stateBytes,
  };
}
