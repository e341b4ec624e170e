import { quote, refuse, suggest, within } from '../../base/errors.ts';

/** The settings after the `?` in a link's address. A mistyped one is an error, not a default. */
export class LinkSettings {
  readonly #values: URLSearchParams;

  constructor(
    query: string,
    known: readonly string[],
    private readonly link: string,
  ) {
    // A `+` in a mail address or a path means itself.
    this.#values = new URLSearchParams(query.replaceAll('+', '%2B'));
    const unknown = [...this.#values.keys()].find((name) => !known.includes(name));
    if (unknown !== undefined) refuse(`${link}: unknown setting ${quote(unknown)}. ${suggest(unknown, known)}`);
  }

  text(name: string): string | undefined {
    return this.#values.get(name) ?? undefined;
  }

  read<T>(name: string, parse: (text: string) => T): T | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : within(`${this.link}: "${name}"`, () => parse(text));
  }

  number(name: string, least: number, most: number): number | undefined {
    return this.read(name, (text) => {
      if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
      return refuse(`expected a whole number from ${least} to ${most}, but got ${quote(text)}.`);
    });
  }

  flag(name: string): boolean {
    const parse = (text: string): boolean => {
      if (['', 'true', 'false'].includes(text)) return text !== 'false';
      return refuse(`expected true or false, but got ${quote(text)}.`);
    };
    return this.read(name, parse) ?? false;
  }
}

/** The address may hold a password, so it is not repeated in the error. */
export function parseUrl(address: string, schemes: readonly string[], example: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // In a password, such a character ends the host early, and the user name would be taken for the host.
  if (/^\w+:\/\/[^/?#]*:[^/?#]*[/?#][^=]*@/.test(address))
    refuse('write "/", "?" and "#" in a password as %2F, %3F and %23, and "@" in a path as %40.');
  if (url?.hostname && schemes.includes(url.protocol.slice(0, -1))) return url;
  return refuse(`expected an address such as ${example}, starting with ${schemes.join(', ')}.`);
}

/** Without the brackets that an IPv6 address has in a URL. */
export const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, '');

export function credentialsOf(
  url: URL,
  passwordVariable: string,
): { readonly user: string; readonly password: string | undefined } {
  try {
    return {
      user: decodeURIComponent(url.username),
      password: decodeURIComponent(url.password) || process.env[passwordVariable],
    };
  } catch {
    return refuse(`write a "%" in a user name or password as %25, or set ${passwordVariable}.`);
  }
}
