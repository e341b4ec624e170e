import fc from 'fast-check';
import { deflateSync } from 'fflate';
import { expect, test } from 'vitest';
import { MidgeError } from '../base/errors.ts';
import { utf8 } from '../encoding/bytes.ts';
import { packBundle, unpackBundle } from './transfer.ts';

const bytes = fc.uint8Array({ minLength: 1, maxLength: 3000, size: 'max' });

test('any bytes come back, whole or as a delta from any others', () => {
  fc.assert(
    fc.property(bytes, bytes, fc.boolean(), (start, end, isDelta) => {
      const [target, base] = [Uint8Array.of(...start, ...end), isDelta ? Uint8Array.of(...end, ...start) : undefined];
      expect(unpackBundle(packBundle(target, base), base, target.length)).toEqual(target);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('noise is refused with a reason, or unpacks to something within the limit', () => {
  fc.assert(
    fc.property(bytes, fc.boolean(), (noise, isDeflated) => {
      try {
        expect(unpackBundle(isDeflated ? deflateSync(noise) : noise, noise, 5000).length).toBeLessThanOrEqual(5000);
      } catch (error) {
        expect(error).toBeInstanceOf(MidgeError);
      }
    }),
    { seed: 2, numRuns: 200 },
  );
});

test('a delta applied to another bundle than its own is refused', () => {
  const [base, other] = ['a', 'b'].map((letter) => utf8(`the same start, ${letter.repeat(100)}`));
  expect(() => unpackBundle(packBundle(base, base), other, 1000)).toThrow('cannot be unpacked');
});

test('a few bytes that would grow past the limit are refused', () => {
  const huge = new Uint8Array(4_000_000);
  expect(() => unpackBundle(deflateSync(huge), undefined, 32_000)).toThrow('the limit is');
  expect(() => unpackBundle(deflateSync(utf8('3~~~~~\n')), huge, 32_000)).toThrow('the limit is');
});
