import { fromJson } from '../encoding/json.ts';
import { isObject } from '../encoding/value.ts';
import { checkMessage, type Message } from './message.ts';

/** Reads a message from parsed JSON. Fields that it leaves out are taken from `defaults`. */
export function messageFromJson(json: unknown, defaults?: Partial<Message>): Message {
  const fields = fromJson(json, 'message', 1);
  return checkMessage(defaults && isObject(fields) ? { ...defaults, ...fields } : fields);
}
