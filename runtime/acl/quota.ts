import type { Message } from './message.ts';
import { isComplaint } from './replies.ts';

/** The limit that applies to a message. A failure gets twice the room, since nobody could be told of its refusal. */
export const quotaFor = (message: Message, limit: number): number => (isComplaint(message) ? 2 * limit : limit);
