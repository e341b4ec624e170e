/* For messages that repeat what a person typed, which may be a secret in the wrong place. */

/** In each, the first group is what may be shown. */
const KNOWN_SECRETS = [
  // One slash is enough, since an address that was taken for a path has lost the other. A port is no password.
  /(:\/\/?[^\s:/"']{0,256}:)(?!\d{1,5}\/)[^\s"]{1,256}(?=@)/g,
  /([?&][\w-]{0,16}(?:password|secret|token|api_?key)=)[^\s&"']+/gi,
  /(-----BEGIN [A-Z ]{0,16}PRIVATE KEY-----)(?:[\s\w+/=]|\\[nr])*/g,
  // In base64, which may be wrapped: a PEM file, and an Ed25519 key in PKCS #8.
  /()(?:LS0tLS1CRUdJTi|MC4CAQAwBQYDK2Vw)(?:[\w+/=-]|\r?\n|\\[nr]| (?=[\w+/=]{16}))*/g,
  // A join token, an API token and a webhook's secret.
  /\b(midge1\.|midge_(?=[0-9a-f]{16})|whsec_)[\w+/=-]{16,}/g,
];

/** The length of 32 bytes. A setting that is taken for a path has a folder put in front of it. */
const KEY_IN_BASE64 = 44;

/** Hides what is certain to be a secret, so it is fit for any text. */
export const withoutSecrets = (text: string): string =>
  KNOWN_SECRETS.reduce((rest, pattern) => rest.replace(pattern, '$1***'), text);

/**
 * Also hides what looks as random as a key or a token, though it may be only a hash.
 * @param isSuspect narrows that, for a text in which hashes belong
 */
export function withoutLikelySecrets(text: string, isSuspect: (part: string) => boolean = () => true): string {
  return withoutSecrets(text).replace(/[\w+/-]{16,}=*/g, (run) =>
    [run, run.slice(-KEY_IN_BASE64), ...run.split(/[/_=-]/)].some((part) => looksRandom(part) && isSuspect(part))
      ? '***'
      : run,
  );
}

/** In random base64, two neighbours in three differ in being a capital, a small letter or a digit. In names, few do. */
function looksRandom(part: string): boolean {
  if (/^(?=.*\d)(?=.*[a-z])[a-z\d+]{32,}$/i.test(part)) return true;
  if (part.length < 16 || !/[A-Z]/.test(part) || !/[a-z]/.test(part)) return false;
  const changes = part.match(/[A-Z](?=[a-z\d])|[a-z](?=[A-Z\d])|\d(?=[A-Za-z])/g) ?? [];
  return changes.length >= part.length * (part.length < 40 ? 0.45 : 0.3);
}
