import { createPrivateKey, createPublicKey, diffieHellman } from 'node:crypto';
import type { KeyPairFrom } from '../../link/noise.ts';

const base64url = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64url');

/** X25519 from OpenSSL, which is 30 times faster than in JavaScript. It imports JWK far faster than DER. */
export const keyPairFrom: KeyPairFrom = (secretKey) => {
  const privateKey = createPrivateKey({
    format: 'jwk',
    key: { kty: 'OKP', crv: 'X25519', d: base64url(secretKey), x: '' },
  });
  return {
    publicKey: new Uint8Array(Buffer.from(privateKey.export({ format: 'jwk' }).x as string, 'base64url')),
    agree(otherKey) {
      const publicKey = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'X25519', x: base64url(otherKey) } });
      return diffieHellman({ privateKey, publicKey });
    },
  };
};
