import { messageFromItem } from '../../acl/cbor-form.ts';
import type { Message } from '../../acl/message.ts';
import type { Cbor } from '../../encoding/cbor.ts';
import { afterStep } from '../../host/time.ts';
import type { Hello } from '../greetings.ts';

/**
 * Reads a bag's messages, with their deadlines in the reader's own time. Mail cannot tell a device the time, so the two
 * ends differ by the steps that the gateway's clock has taken since the device's last session.
 */
export function readerFor({ clock: written }: Hello, { clock: own }: Hello): (item: Cbor) => Message {
  const step = written && own && written[0] === own[0] ? own[1] - written[1] : 0;
  return (item) => {
    const message = messageFromItem(item);
    return afterStep(message, step) ?? message;
  };
}
