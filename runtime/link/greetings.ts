import { MidgeError } from '../base/errors.ts';
import { type RandomBytes, utf8 } from '../encoding/bytes.ts';
import { type Cbor, decodeCbor, encodeCbor } from '../encoding/cbor.ts';
import { Handshake, type HandshakeOptions, KEY_BYTES, type KeyPair, type KeyPairFrom } from './noise.ts';
import type { Numbering } from './outbox.ts';
import { countIn, listIn, malformed, numberingIn, type TroubleTexts, troublesIn } from './records.ts';

/** The newest version of the wire protocol that this release speaks. */
export const PROTOCOL = 1;
const PROLOGUE = utf8('midge');

/** What a device says first. Anyone can replay it, so it carries no messages and by itself changes nothing. */
export interface Hello {
  readonly protocol: number;
  /** This boot's random id. */
  readonly run: number;
  readonly profile: string;
  readonly release: string;
  readonly numbering: Numbering;
  /** From the join token, until the device has been welcomed once. */
  readonly secret: Uint8Array | undefined;
  /** Sent with the secret, since a token that many devices share leaves the name to each. */
  readonly name?: string;
  /** Its store has been repaired since its last session, which explains any break in its numbering. */
  readonly isRepaired?: boolean;
  /** Only in mail, which has no pings to carry them, and only if there are any. */
  readonly troubles?: TroubleTexts;
  /** Only in mail: the state of the gateway's clock that its deadlines go by. */
  readonly clock?: ClockMark;
}

/** A boot of the gateway, and the sum of the steps that its clock has taken in it. */
export type ClockMark = readonly [run: number, stepped: number];

export const REFUSALS = ['unknown', 'spent', 'expired', 'removed', 'cloned', 'name-taken', 'protocol'] as const;
export type Refusal = (typeof REFUSALS)[number];

/** The gateway's answer to a hello. `stepped` is as in a `ClockMark`. */
export type Welcome =
  { readonly time: number; readonly numbering: Numbering; readonly stepped?: number } | { readonly refusal: Refusal };

/** What a handshake needs of a machine, to make its ephemeral keys. */
export interface KeySource {
  readonly keyPairFrom: KeyPairFrom;
  readonly randomBytes: RandomBytes;
}

export function beginHandshake(
  { keyPairFrom, randomBytes }: KeySource,
  pattern: HandshakeOptions['pattern'],
  own: KeyPair,
  responderKey?: Uint8Array,
): Handshake {
  const newEphemeral = (): KeyPair => keyPairFrom(randomBytes(KEY_BYTES));
  return new Handshake({ pattern, prologue: PROLOGUE, own, responderKey, newEphemeral });
}

export function helloToItem(hello: Hello): unknown[] {
  const { protocol, run, profile, release, numbering, secret, name, isRepaired, troubles, clock } = hello;
  const optional = [name ?? null, isRepaired || null, troubles ?? null, clock ?? null];
  while (optional.at(-1) === null) optional.pop();
  return [protocol, run, profile, release, numbering, secret ?? null, ...optional];
}

export function helloFromItem(item: Cbor | undefined): Hello {
  const [protocol, run, profile, release, numbering, secret, name, isRepaired, troubles, clock] = listIn(item);
  if (typeof profile !== 'string' || typeof release !== 'string' || profile.length + release.length > 64)
    malformed('hello');
  return {
    protocol: countIn(protocol),
    run: countIn(run),
    profile,
    release,
    numbering: numberingIn(numbering),
    secret: secret instanceof Uint8Array ? secret : undefined,
    name: typeof name === 'string' ? name : undefined,
    isRepaired: isRepaired === true,
    troubles: troubles ? troublesIn(troubles) : undefined,
    clock: clock ? clockMarkIn(clock) : undefined,
  };
}

function clockMarkIn(item: Cbor): ClockMark {
  const [run, stepped] = listIn(item);
  return [countIn(run), typeof stepped === 'number' ? stepped : malformed('hello')];
}

export function encodeWelcome(welcome: Welcome): Uint8Array {
  if ('refusal' in welcome) return encodeCbor([PROTOCOL, welcome.refusal]);
  const { time, numbering, stepped } = welcome;
  return encodeCbor([PROTOCOL, time, numbering, ...(stepped ? [stepped] : [])]);
}

/** A welcome that cannot be read must be of a protocol that this release does not know. */
export function decodeWelcome(bytes: Uint8Array): Welcome {
  try {
    const [protocol, first, numbering, steps] = listIn(decodeCbor(bytes));
    const refusal = REFUSALS.find((known) => known === first);
    if (refusal) return { refusal };
    const stepped = typeof steps === 'number' ? steps : undefined;
    if (protocol === PROTOCOL) return { time: countIn(first), numbering: numberingIn(numbering), stepped };
  } catch (error) {
    if (!(error instanceof MidgeError)) throw error;
  }
  return { refusal: 'protocol' };
}
