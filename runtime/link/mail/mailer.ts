/** `early` mail has overtaken other mail, and should be offered again later. `foreign` mail is left in the mailbox. */
export type Verdict = 'taken' | 'early' | 'foreign';

export interface MailEvents {
  /** Resolves as `taken` only once the bag's messages are on disk, when its mail may be deleted. */
  bag(sealed: Uint8Array): Promise<Verdict>;
  /** All mail that was waiting has been offered. */
  caughtUp(): void;
  /** @param recipient the fingerprint of the key that the mail was for */
  bounced(recipient: string, reason: string): void;
  notice(text: string): void;
}

/** A mailbox. It may lose, repeat, reorder and delay mail, and anybody may read or write it. */
export interface Mailer {
  readonly address: string;
  /** Milliseconds to wait for more messages to share a mail. */
  readonly gather: number;
  /** Milliseconds to wait for an acknowledgement before sending again. */
  readonly resend: number;
  start(events: MailEvents): Promise<void>;
  /** Rejects if the mail server did not take it. */
  send(to: string, recipientKey: Uint8Array, sealed: Uint8Array): Promise<void>;
  close(): Promise<void>;
}

export const isMailAddress = (text: unknown): text is string =>
  typeof text === 'string' && text.length <= 254 && /^[\w.+=-]+@[a-z0-9.-]+$/i.test(text);
