import { fromHex, toHex } from '../../encoding/bytes.ts';
import { isObject, type Value } from '../../encoding/value.ts';
import type { AgentStatus } from '../../host/status.ts';

/** What a device's manager tells the gateway's, unasked, as the content of an `inform`. */
export type StatusReport = {
  /** Agents that have changed, each as a row, or `null` for one that is gone. */
  readonly agents?: Readonly<Record<string, Value>>;
  /** One end's data has been restored or repaired. The gateway forgets what it knew of the device, and hears all of it again. */
  readonly notice?: string;
  /** With a notice: the cause is a second device with this one's key. */
  readonly copied?: true;
};

/** The content of the gateway's `confirm` to a device, when one of its messages has reached another device. */
export type Confirmation = [id: string, from: string, to: string];

const FLAGS = { stopped: 1, slowed: 2, parked: 4, onProbation: 8 } as const;
const LONGEST_TEXT = 600;

/** Whether a status is worth reporting. The other phases pass too quickly. */
export const isLasting = ({ phase }: AgentStatus): boolean => ['started', 'stopped', 'concluded'].includes(phase);

export function statusToRow(status: AgentStatus): Value[] {
  const { app, version, bundle, tag, problem, setback, failing } = status;
  const facts = { ...status, stopped: status.phase === 'stopped' };
  const flags = Object.entries(FLAGS).reduce(
    (sum, [name, bit]) => sum + (facts[name as keyof typeof FLAGS] ? bit : 0),
    0,
  );
  const troubles = failing ? [problem, setback, failing] : problem || setback ? [problem, setback] : [];
  return [app, version, fromHex(bundle), tag, flags, ...troubles];
}

/** The row comes from a device, so each field's type is checked. */
export function statusFromRow(name: string, row: readonly Value[]): AgentStatus {
  const [app, version, bundle, tag, flags, problem, setback, failing] = row;
  const has = (flag: keyof typeof FLAGS): boolean => (Number(flags) & FLAGS[flag]) !== 0;
  return {
    name,
    app: textIn(app),
    version: textIn(version),
    bundle: bundle instanceof Uint8Array ? toHex(bundle.subarray(0, 16)) : '',
    tag: textIn(tag),
    phase: has('stopped') ? 'stopped' : 'started',
    parked: has('parked'),
    onProbation: has('onProbation'),
    setback: isObject(setback)
      ? { version: textIn(setback.version), tag: textIn(setback.tag), reason: textIn(setback.reason) }
      : null,
    slowed: has('slowed'),
    problem: textIn(problem) || null,
    ...(textIn(failing) && { failing: textIn(failing) }),
  };
}

export const textIn = (field: Value | undefined): string =>
  typeof field === 'string' ? field.slice(0, LONGEST_TEXT).toWellFormed() : '';
