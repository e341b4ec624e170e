import type { Command } from 'commander';
import { checkGrant } from '../../runtime/bundle/manifest.ts';
import { DEFAULT_VISITORS, type VisitorPolicy } from '../../runtime/features/mobility/visitors.ts';
import { commaList, parsedBy } from './common.ts';

export interface VisitorOptions {
  readonly visitors?: readonly string[];
  readonly visitorGrants?: readonly string[];
}

const NONE = 'none';

const checkedGrants = parsedBy((text) => commaList(text).map((grant) => (grant === NONE ? grant : checkGrant(grant))));

export function withVisitorOptions(command: Command): Command {
  return command
    .option(
      '--visitors <publishers>',
      'whose agents may move here: names or fingerprints from the trust list, "*" or "none" (default: none on a gateway, and on a device what its "visitors" label says)',
      commaList,
    )
    .option(
      '--visitor-grants <grants>',
      `the most that a visitor is granted, or "none" (default: ${DEFAULT_VISITORS.grants.join(',')})`,
      (text, earlier: readonly string[] = []) => [...earlier, ...checkedGrants(text)],
    );
}

export function visitorsIn({ visitors, visitorGrants }: VisitorOptions): VisitorPolicy {
  const named = (list: readonly string[] | undefined): string[] | undefined => list?.filter((item) => item !== NONE);
  return { publishers: named(visitors), grants: named(visitorGrants) ?? DEFAULT_VISITORS.grants };
}
