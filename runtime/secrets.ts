/** One slash is enough, since an address that was taken for a path has lost the other. A port is no password. */
const PASSWORD = /(:\/\/?[^\s:/"']{0,256}:)(?!\d{1,5}\/)[^\s"]{1,256}@/g;
const PRIVATE_KEY = /(-----BEGIN [A-Z ]{0,16}PRIVATE KEY-----)(?:[\s\w+/=]|\\[nr])*/g;

/** For messages that repeat what a person typed, which may be a secret in the wrong place. */
export const withoutSecrets = (text: string): string => text.replace(PASSWORD, '$1***@').replace(PRIVATE_KEY, '$1***');
