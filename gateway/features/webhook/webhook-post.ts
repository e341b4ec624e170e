import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { systemReason } from '../../../runtime/platform/node/files.ts';

/* One attempt at a delivery, by the Standard Webhooks specification. */

export interface Endpoint {
  readonly url: URL;
  readonly key: Uint8Array;
}

export interface WebhookEvent {
  /** The same in every attempt, so that the receiver can tell a repeat. */
  readonly id: string;
  readonly body: string;
}

export interface Failure {
  readonly reason: string;
  /** The receiver wants no more. */
  readonly isGone?: boolean;
  /** The receiver is there, and the fault may lie with this event alone. */
  readonly isRefusal?: boolean;
  /** Its `Retry-After`, in milliseconds. */
  readonly retryAfter?: number;
}

const TIMEOUT = 20_000;
const GONE = 410;
/** Other statuses are about the address, the login or the receiver's health, so any event would get them. */
const REFUSALS = [400, 403, 406, 409, 413, 415, 422, 500];

/** @returns undefined if the receiver took it. A redirect is a failure, and is not followed. */
export async function post(
  { url, key }: Endpoint,
  { id, body }: WebhookEvent,
  now: number,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  const seconds = Math.floor(now / 1000);
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': seconds,
    'webhook-signature': `v1,${createHmac('sha256', key).update(`${id}.${seconds}.${body}`).digest('base64')}`,
  };
  try {
    const send = url.protocol === 'https:' ? httpsRequest : httpRequest;
    const request = send(url, { method: 'POST', headers, signal });
    const deadline = setTimeout(() => request.destroy(new Error(`no answer in ${TIMEOUT / 1000} s`)), TIMEOUT);
    // Once the status is in, a broken connection changes nothing.
    request.on('close', () => clearTimeout(deadline)).on('error', () => undefined);
    const [response] = (await once(request.end(body), 'response')) as [IncomingMessage];
    const { statusCode = 0 } = response.resume();
    if (statusCode >= 200 && statusCode < 300) return undefined;
    const retryAfter = delayIn(response.headers['retry-after'] ?? '', now);
    return {
      reason: `it answered ${statusCode}`,
      isGone: statusCode === GONE,
      isRefusal: REFUSALS.includes(statusCode),
      retryAfter,
    };
  } catch (error) {
    return { reason: systemReason(error) };
  }
}

/** `Retry-After` is a number of seconds or a date (RFC 9110, section 10.2.3). */
const delayIn = (header: string, now: number): number =>
  (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now) || 0;
