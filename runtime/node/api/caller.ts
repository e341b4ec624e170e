import { MidgeError } from '../../base/errors.ts';

/** What an API token can be allowed to do. `admin` includes the rest. */
export const ACTIONS = ['read', 'send', 'deploy', 'enroll', 'admin'] as const;
export type Action = (typeof ACTIONS)[number];

export type Labels = Readonly<Record<string, string>>;

/** Whoever is calling a node's API. */
export interface Caller {
  readonly name: string;
  readonly actions: readonly Action[];
  /** It may see and touch only devices that have all of these. */
  readonly labels: Labels;
  reaches(node: string): boolean;
  /** Whether its token has been revoked, or has expired, since the call began. */
  hasLapsed?(): boolean;
}

/** Whoever can read the node's data folder. */
export const OWNER: Caller = { name: 'owner', actions: ['admin'], labels: {}, reaches: () => true };

export const isLimited = ({ labels }: Pick<Caller, 'labels'>): boolean => Object.keys(labels).length > 0;

export function checkIsCurrent(caller: Caller): void {
  if (caller.hasLapsed?.()) throw new MidgeError('denied', `the token "${caller.name}" has expired or been revoked.`);
}

/** One of the actions is enough. */
export function checkMay({ name, actions }: Caller, ...needed: readonly Action[]): void {
  if (needed.length === 0 || actions.some((action) => action === 'admin' || needed.includes(action))) return;
  throw new MidgeError(
    'denied',
    `the token "${name}" allows ${actions.join(', ') || 'only signing in'}, and this needs ${needed.join(' or ')}.`,
  );
}

export function checkReaches(caller: Caller, node: string): void {
  if (caller.reaches(node)) return;
  const labels = formatLabels(caller.labels);
  throw new MidgeError(
    'denied',
    `the token "${caller.name}" is for devices labelled ${labels}, and ${node} is not one.`,
  );
}

export const formatLabels = (labels: Labels): string =>
  Object.entries(labels)
    .map((pair) => pair.join('='))
    .join(',');
