import { Backoff } from '../../../base/backoff.ts';
import type { Clock } from '../../../base/clock.ts';
import { MidgeError } from '../../../base/errors.ts';
import { HOUR, MINUTE } from '../../../base/units.ts';

/** A mail server has said no for now. The mail should be kept, and offered again. */
export class Deferral extends MidgeError {
  constructor(message: string) {
    super('unreachable', message);
  }
}

/** What nodemailer adds to an error. */
export interface SmtpError {
  readonly code?: string;
  readonly command?: string;
  readonly responseCode?: number;
  readonly response?: string;
}

/** RFC 3463's subject and detail for a bad address, a mail that is too large, and content that is not taken. */
const LASTING_STATUS = /^(1\.([1-46]|10)|2\.3|3\.4|6\.\d+)$/;
/** For a full mailbox or system, and congestion. Gmail's daily limit is 5.4.5, though a 5 means "for good". */
const PASSING_STATUS = /^(2\.2|3\.[12]|4\.\d+|7\.28)$/;
const PASSING_WORDS = /quota|\brate\b|limit|too (many|fast|quickly)|temporar|\blater\b|\bfull\b|unusual/i;

/**
 * @returns `final` if this mail will never be taken, `recipient` or `account` for whichever of those must wait, and
 * undefined if no server answered
 */
export function kindOf({
  code,
  command,
  responseCode,
  response = '',
}: SmtpError): 'final' | 'recipient' | 'account' | undefined {
  if (code === 'EAUTH') return 'account';
  if (!responseCode) return code === 'EMESSAGE' ? 'final' : undefined;
  if (command !== 'RCPT TO' && command !== 'DATA') return responseCode === 552 ? 'final' : 'account';
  const status = /^\d{3}[ -]\d\.(\d+\.\d+)/.exec(response)?.[1] ?? '';
  const isTooLarge = responseCode === 552 && /size|too (large|big)/i.test(response);
  const isLasting = LASTING_STATUS.test(status) || isTooLarge;
  const isPassing = responseCode === 530 || PASSING_STATUS.test(status) || PASSING_WORDS.test(response);
  return responseCode >= 500 && (isLasting || !isPassing) ? 'final' : 'recipient';
}

/** Pauses that double with each refusal. Providers lock an account that keeps on trying. */
export class Cooldown {
  /** Why the last attempt was refused. */
  reason = '';
  readonly #backoff = new Backoff(MINUTE, HOUR);
  #until = 0;

  constructor(private readonly clock: Clock) {}

  /** Milliseconds until the next attempt. */
  get left(): number {
    return Math.max(0, this.#until - this.clock.monotonic());
  }

  refuse(reason: string): void {
    this.reason = reason;
    this.#until = this.clock.monotonic() + this.#backoff.next();
  }

  reset(): void {
    this.#backoff.reset();
    this.#until = 0;
  }
}
