import { type Parcel, pack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { bounce, type Failure, isComplaint } from '../acl/replies.ts';

/** Where the messages of committed turns go. */
export interface Post {
  /** Takes the message into the journal's current commit. It never refuses: a failure comes back as a message. */
  send(parcel: Parcel): void;
  /** How many bytes this sender has that have not left the node yet. */
  backlog(sender?: string): number;
  /** Takes a `failure` or `not-understood` that `receiver` will not get. */
  deadLetter?(message: Message, receiver: string, why: Failure): void;
}

/** Tells a sender that its message was not handled by `receiver`. With a complaint that could go on for ever. */
export function sendBack(post: Omit<Post, 'backlog'>, message: Message, receiver: string, failure: Failure): void {
  if (isComplaint(message)) post.deadLetter?.(message, receiver, failure);
  else post.send(pack(bounce(message, receiver, failure)));
}
