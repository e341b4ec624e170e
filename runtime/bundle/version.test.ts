import { expect, test } from 'vitest';
import { compareVersions, isVersion } from './version.ts';

test('versions are in the order of Semantic Versioning §11', () => {
  const previews = ['2', '10', '1a', 'alpha', 'alpha.1', 'alpha.beta', 'beta', 'beta.2', 'beta.11', 'rc.1'];
  const rising = ['0.9.9', ...previews.map((preview) => `1.0.0-${preview}`), '1.0.0', '1.2.0', '1.10.0', '2.0.0'];
  const signs = (compare) => rising.map((a) => rising.map((b) => Math.sign(compare(a, b))));
  expect(rising.every(isVersion)).toBe(true);
  expect(signs(compareVersions)).toEqual(signs((a, b) => rising.indexOf(a) - rising.indexOf(b)));
});

test.each(['1.0', 'v1.0.0', '01.0.0', '1.0.0\n', '1.0.0-', '1.0.0+build', '1.0.0-01', '1.0.0-9007199254740993', 1])(
  '%j is not a version',
  (text) => {
    expect(isVersion(text)).toBe(false);
  },
);
