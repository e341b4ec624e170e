import { GATEWAY, GATEWAY_OPERATOR, nodeOf, OPERATOR } from '../../runtime/acl/address.ts';
import { pack } from '../../runtime/acl/cbor-form.ts';
import type { Message } from '../../runtime/acl/message.ts';
import { bounce } from '../../runtime/acl/replies.ts';
import { MidgeError } from '../../runtime/base/errors.ts';
import type { Gateway } from './gateway.ts';

/**
 * Takes one kind of message that the fleet's agents and devices send to `ops@gateway`, so that it stays out of the inbox.
 * If `take` refuses one, its sender is told, and it goes to the inbox after all so that it is not lost.
 */
export function takeFromField(
  { node, fleet }: Gateway,
  isWanted: (message: Message) => boolean,
  take: (message: Message) => unknown,
): void {
  // Not from operators, who have the API for this, which checks what their token allows.
  const isFromField = ({ sender }: Message): boolean =>
    nodeOf(sender) === GATEWAY ? sender !== GATEWAY_OPERATOR : fleet.has(nodeOf(sender));
  node.router.addHandler(OPERATOR, ({ message }) => {
    if (!isWanted(message) || !isFromField(message)) return false;
    try {
      take(message);
      return true;
    } catch (error) {
      if (!(error instanceof MidgeError)) throw error;
      node.router.send(pack(bounce(message, GATEWAY_OPERATOR, error)));
      return false;
    }
  });
}
