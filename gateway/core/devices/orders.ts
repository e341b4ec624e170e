import { addressOf, GATEWAY, MANAGER, nodeOf } from '../../../runtime/acl/address.ts';
import type { Priority } from '../../../runtime/acl/message.ts';
import { type ErrorCode, MidgeError } from '../../../runtime/base/errors.ts';
import { isObject, type Value, type ValueObject, withoutUndefined } from '../../../runtime/encoding/value.ts';
import { ask, expiring, type Receipt, type WaitOptions } from '../../../runtime/node/commands/ask.ts';
import type { Node } from '../../../runtime/node/node.ts';
import type { Fleet } from './fleet.ts';

export interface Order {
  readonly id?: string;
  readonly node: string;
  readonly action: string;
  readonly args: Readonly<Record<string, Value | undefined>>;
  readonly priority?: Priority;
  /** The agent that it concerns. An answer that ends up in the inbox is only for those who may see that agent. */
  readonly about?: string;
  /** A question expires when its caller stops waiting. Any other order stays queued. */
  readonly isQuestion?: boolean;
  /** The question is worth a slow answer, which goes to the inbox. */
  readonly mayGoByMail?: boolean;
}

/** `result` is missing if the node has not answered yet. The order then stays queued. */
export type Outcome<Result> = Omit<Receipt, 'reply'> & { readonly result?: Result };

/** Sends an order to a node's manager. If the node refuses it, this throws the node's reason. */
export async function giveOrder<Result>(
  gateway: { readonly node: Node; readonly fleet: Fleet },
  order: Order,
  waiting: WaitOptions,
): Promise<Outcome<Result>> {
  const { id, node, action, priority, isQuestion, mayGoByMail, about } = order;
  const isOnline = node === GATEWAY || gateway.fleet.find(node).presence !== undefined;
  const isByMail = !isOnline && gateway.fleet.find(node).isReachable;
  if (isQuestion && !isOnline && !(isByMail && mayGoByMail)) {
    const cause = isByMail ? 'is reached only by mail' : 'is offline';
    throw new MidgeError('unreachable', `${node} ${cause}. \`midge ls\` shows what it last reported.`);
  }
  const args: ValueObject = withoutUndefined(order.args);
  const draft = {
    performative: 'request' as const,
    receivers: [addressOf(MANAGER, node)],
    content: { action, args },
    ...(id && { replyWith: id }),
    ...(priority && { priority }),
    ...(about && nodeOf(about) !== node && { conversationId: about }),
  };
  const lifetime = isQuestion && !isByMail ? waiting.wait : undefined;
  const { reply, ...receipt } = await ask(gateway.node, expiring(gateway.node, draft, lifetime), waiting);
  if (!reply && isQuestion && isByMail)
    throw new MidgeError('unreachable', `${node} has been asked by mail. Its answer will be in \`midge inbox\`.`);
  if (!reply && isQuestion)
    throw new MidgeError('unreachable', `${node} did not answer in time. Check its link with \`midge ls\`.`);
  if (reply?.performative !== 'failure') return { ...receipt, result: reply?.content as Result | undefined };
  const { code, message } = isObject(reply.content) ? reply.content : ({} as ValueObject);
  throw new MidgeError(code as ErrorCode, `${node} refused: ${message}`);
}
