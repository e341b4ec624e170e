import { addressOf, MANAGER } from '../../acl/address.ts';
import { pack } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import type { Services } from '../../host/services.ts';
import { alert } from '../../sdk/alert.ts';
import type { Outgoing, Severity } from '../../sdk/types.ts';

/** Raises an alert at the gateway, in the name of a node's manager. */
export function raiseAlert({ node, post }: Pick<Services, 'node' | 'post'>, text: string, severity?: Severity): void {
  const send = (message: Outgoing): void =>
    post.send(pack({ ...message, sender: addressOf(MANAGER, node) } as Message));
  alert({ send }, text, severity);
}
