import { Option } from 'commander';
import type { Outcome } from '../../gateway/core/devices/orders.ts';
import { duration } from '../options/common.ts';
import { print, printJson, remark } from '../terminal/output.ts';

/** The exit code for something that is accepted but not done yet. Failure is 1. */
export const PENDING = 2;

export const timeoutOption = (fallback: string): Option =>
  new Option('--timeout <time>', 'how long to wait for the answer')
    .argParser(duration)
    .default(duration(fallback), fallback);

/** Prints what became of an order to a node. */
export function printOutcome<Result>(
  outcome: Outcome<Result>,
  isJson: boolean | undefined,
  describe: (result: Result) => string,
  ifPending = pendingNotice(outcome),
): void {
  if (outcome.result === undefined) process.exitCode = PENDING;
  if (isJson) printJson(outcome);
  else if (outcome.result === undefined) remark(ifPending);
  else print(describe(outcome.result));
}

const pendingNotice = ({ id, status }: Outcome<unknown>): string =>
  `No answer yet. Order ${id} is ${status}, and takes effect once the device has it. Its answer will be in \`midge inbox\`.`;
