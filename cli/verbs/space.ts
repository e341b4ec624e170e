import type { Outcome } from '../../gateway/core/devices/orders.ts';
import { checkName, GATEWAY } from '../../runtime/acl/address.ts';
import type { ItemDetails } from '../../runtime/features/space/orders.ts';
import type { ApiOptions } from '../api/client.ts';
import { printOutcome, timeoutOption } from '../api/outcome.ts';
import { commaList, parseValue } from '../options/common.ts';
import { printEach } from '../terminal/output.ts';
import type { MidgeCommand, Verb } from './verb.ts';

interface Options extends ApiOptions {
  readonly timeout: number;
  readonly read?: readonly string[];
  readonly write?: readonly string[];
}

const ITEM = 'nodes/:node/space/item';

const target = (node: string, { timeout }: Options) => ({
  node: node === GATEWAY ? node : checkName(node),
  wait: timeout,
});
const valueIn = ({ value }: ItemDetails): string => JSON.stringify(value);

const printItem = (outcome: Outcome<ItemDetails>, { json }: Options): void => printOutcome(outcome, json, valueIn);

export const space: Verb = (program) => {
  const parent = program.verb('space', "read and change a node's information space", 'midge space ls pi-1 catalog/');
  const add = (usage: string, summary: string, example: string): MidgeCommand =>
    parent.verb(usage, summary, example).addOption(timeoutOption('30s')).apiOptions();

  add('ls <node> [prefix]', 'list items, with their owners and values', 'midge space ls pi-1 catalog/').apiAction(
    async (api, node: string, prefix: string | undefined, options: Options) => {
      let after: string | undefined;
      do {
        const { result = [] } = await api.get('nodes/:node/space', { ...target(node, options), prefix, after });
        printEach(result, options, (item) => `${item.key}  ${item.owner}  ${valueIn(item)}`);
        after = result.at(-1)?.key;
      } while (after !== undefined);
    },
  );

  add('get <node> <key>', "print an item's value", 'midge space get pi-1 catalog/17').apiAction(
    async (api, node: string, key: string, options: Options) =>
      printItem(await api.get(ITEM, { ...target(node, options), key }), options),
  );

  add('put <node> <key> <json>', 'add or replace an item', `midge space put gateway roads/a3 '"closed"' --read '*'`)
    .option('--read <who>', 'the agents that may read it: addresses with * for any text, or "local"', commaList)
    .option('--write <who>', 'those that may also change and take it (default for both: as before, or none)', commaList)
    .apiAction(async (api, node: string, key: string, json: string, options: Options) => {
      const { read, write } = options;
      const value = parseValue('the value', json);
      const fields = { ...target(node, options), key, value, access: (read || write) && { read, write } };
      printItem(await api.call('POST', ITEM, fields), options);
    });

  add('take <node> <key>', 'remove an item, and print its value', 'midge space take gateway roads/a3').apiAction(
    async (api, node: string, key: string, options: Options) =>
      printItem(await api.call('DELETE', ITEM, { ...target(node, options), key }), options),
  );
};
