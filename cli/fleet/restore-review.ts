import type { RestoreReview } from '../../gateway/features/backup/routes.ts';
import { formatLabels } from '../../runtime/node/api/caller.ts';
import { type Cell, print, printTable } from '../terminal/output.ts';
import { describeRollout } from './rollout-view.ts';

function printSection(heading: string, header: string[], rows: Cell[][]): void {
  if (rows.length === 0) return;
  print(`\n${heading}`);
  printTable(header, rows);
}

export function printReview(review: RestoreReview): void {
  const { devices, tokens, invites, agents, trustList } = review;
  print('This gateway has what follows from its backup. Take away again whatever has been taken away since.');
  printSection(
    'Devices (midge remove NAME, midge label NAME KEY=VALUE):',
    ['DEVICE', 'LABELS'],
    devices.map(({ name, labels }) => [name, formatLabels(labels) || '-']),
  );
  printSection(
    'API tokens (midge token revoke NAME):',
    ['TOKEN', 'ALLOWS', 'LABELS'],
    tokens.map(({ name, actions, labels }) => [name, actions.join(), formatLabels(labels) || '-']),
  );
  printSection(
    'Join tokens, which may have been used since (midge enroll NAME --withdraw):',
    ['NAME', 'USES LEFT'],
    invites.map(({ name, usesLeft }) => [name, usesLeft]),
  );
  printSection(
    "The gateway's own agents (midge agent remove NAME --to gateway):",
    ['AGENT'],
    agents.map((name) => [name]),
  );
  printPaused(review);
  print(
    `\nIt has ${trustList === 0 ? 'no trust list' : `trust list ${trustList}`}. If there are later ones: midge trust push FILE`,
  );
  print('Then let the rest in with: midge restore --confirm');
}

export function printPaused({ rollouts }: RestoreReview): void {
  printSection(
    'Rollouts that stay paused (midge rollout resume ID, midge rollout abort ID):',
    ['ID', 'WHAT'],
    rollouts.map((rollout) => [rollout.id, describeRollout(rollout)]),
  );
}
