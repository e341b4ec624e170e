import { createPublicKey, verify } from 'node:crypto';
import * as ed25519 from '@noble/ed25519';
import { decode, encode } from 'cborg';
import { describe, expect, test } from 'vitest';
import { concatBytes, fromHex, NO_BYTES, toHex } from '../encoding/bytes.ts';
import { encodeCbor } from '../encoding/cbor.ts';
import { signBundle, verifyBundle } from './bundle.ts';
import { bytesToSign, hasValidSignature, parseSign1, publicKeyOf, serialize, sign } from './cose.ts';
import { fingerprintOf, signDocument } from './signed.ts';
import { trusting } from './trust-list.ts';

const SECRET = new Uint8Array(32).fill(1);
const PUBLIC = publicKeyOf(SECRET);
const TYPE = 'application/vnd.midge.bundle.v1';
const MANIFEST = { name: 'probe', version: '1.0.0' };
const BUNDLE = signBundle(MANIFEST, 'code', SECRET);
const { payload, protectedBytes, signature } = parseSign1(BUNDLE);

const header = (fields) => encodeCbor(new Map(Object.entries(fields).map(([label, value]) => [Number(label), value])));
const signedWith = (fields) =>
  serialize(header(fields), payload, ed25519.sign(bytesToSign(header(fields), payload), SECRET));

function outcome(bytes, trusted = [PUBLIC]) {
  try {
    return verifyBundle(bytes, trusting(...trusted)).code;
  } catch (error) {
    return error.code ?? error;
  }
}

test('a bundle gives back what was signed', () => {
  expect(verifyBundle(BUNDLE, trusting(new Uint8Array(32), PUBLIC))).toMatchObject({
    manifest: MANIFEST,
    code: 'code',
    publisher: PUBLIC,
  });
});

test('another CBOR library and OpenSSL accept it as a COSE_Sign1', () => {
  const [head, , body, signed] = decode(BUNDLE.subarray(1), { useMaps: true });
  const x = Buffer.from(PUBLIC).toString('base64url');
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  expect([BUNDLE[0], decode(head, { useMaps: true }).get(1)]).toEqual([0xd2, -8]);
  expect(verify(null, encode(['Signature1', head, NO_BYTES, body]), key, signed)).toBe(true);
  expect(decode(body)).toEqual({ runtime: 1, manifest: MANIFEST, code: 'code' });
});

describe('a bundle is refused', () => {
  test('altered at any byte', () => {
    const altered = [...BUNDLE].flatMap((byte, index) => [1, 0x80].map((bit) => BUNDLE.with(index, byte ^ bit)));
    expect(new Set(altered.map((bytes) => outcome(bytes)))).toEqual(new Set(['bad-bundle']));
  });

  test('cut short at any byte', () => {
    expect(new Set([...BUNDLE.keys()].map((end) => outcome(BUNDLE.subarray(0, end))))).toEqual(new Set(['bad-bundle']));
  });

  const envelope = (...parts) => concatBytes(Uint8Array.of(0xd2), encodeCbor(parts));
  test.each([
    ['with trailing bytes', concatBytes(BUNDLE, Uint8Array.of(0)), /altered or damaged/],
    ['unsigned', envelope(protectedBytes, new Map(), payload, NO_BYTES), /signature does not match/],
    ['without its tag', BUNDLE.subarray(1), /not a signed COSE_Sign1/],
    ['with an unsigned header', envelope(protectedBytes, new Map([[9, 1]]), payload, signature), /envelope/],
    ['under another algorithm', signedWith({ 1: -7, 3: TYPE, 4: PUBLIC }), /algorithm -7/],
    ['under no algorithm', signedWith({ 3: TYPE, 4: PUBLIC }), /only Ed25519/],
    ['with a critical header', signedWith({ 1: -8, 2: [9], 3: TYPE, 4: PUBLIC }), /critical/],
    ['without its key', signedWith({ 1: -8, 3: TYPE }), /does not name the key/],
    ['if it is another kind of document', sign('text/plain', payload, SECRET), /not a bundle/],
    ['without code', sign(TYPE, encodeCbor({ runtime: 1, manifest: MANIFEST }), SECRET), /no code/],
    ['with a bad manifest', signBundle({ name: 'probe' }, '', SECRET), /manifest: "version"/],
  ])('%s', (_, bytes, reason) => {
    expect(() => verifyBundle(bytes, trusting(PUBLIC))).toThrow(reason);
  });

  test('from an unknown key, which is named', () => {
    expect(() => verifyBundle(BUNDLE, trusting(new Uint8Array(32)))).toThrow(`unknown key ${fingerprintOf(PUBLIC)}`);
  });

  test('one byte past the limit', () => {
    expect(verifyBundle(BUNDLE, trusting(PUBLIC), BUNDLE.length).code).toBe('code');
    expect(() => verifyBundle(BUNDLE, trusting(PUBLIC), BUNDLE.length - 1)).toThrow('the limit is');
  });

  test('from a small-order key, even a trusted one, for which anybody can sign', () => {
    const identity = new Uint8Array(32).with(0, 1);
    const forged = concatBytes(identity, new Uint8Array(32));
    const head = header({ 1: -8, 3: TYPE, 4: identity });
    expect(ed25519.verify(forged, bytesToSign(head, payload), identity, { zip215: true })).toBe(true);
    expect(outcome(serialize(head, payload, forged), [identity])).toBe('bad-bundle');
  });

  test('with the group order added to its signature', () => {
    const order = 2n ** 252n + 27742317777372353535851937790883648493n;
    const scalar = BigInt(`0x${toHex(signature.slice(32).toReversed())}`) + order;
    const twin = concatBytes(signature.slice(0, 32), fromHex(scalar.toString(16).padStart(64, '0')).toReversed());
    expect(outcome(serialize(protectedBytes, payload, twin))).toBe('bad-bundle');
  });
});

test('a key that is not on the curve fails the check, and does not throw', () => {
  expect(hasValidSignature(parseSign1(BUNDLE), new Uint8Array(32).fill(0xff))).toBe(false);
});

test('a bundle for a newer runtime is refused for that, whatever its manifest holds', () => {
  const newer = signDocument('bundle', { runtime: 3, manifest: { unheardOf: 1 }, code: '' }, SECRET);
  expect(() => verifyBundle(newer, trusting(PUBLIC))).toThrow('needs runtime 3');
});

test('a bundle that asks for the local time says that it needs runtime 2', () => {
  const bundle = signBundle(MANIFEST, `ctx.localTime('Europe/Berlin')`, SECRET);
  expect(decode(parseSign1(bundle).payload).runtime).toBe(2);
});
