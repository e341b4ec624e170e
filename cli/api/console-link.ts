import type { ApiClient } from './client.ts';

export interface LinkTerms {
  readonly expires?: number;
  readonly uses?: number;
}

/** The code is in the fragment, which a browser puts in no request and no Referer. */
export const consoleLink = (gateway: string, code: string): string => `${gateway}/#code=${code}`;

export async function makeConsoleLink(api: ApiClient, { expires, uses }: LinkTerms = {}): Promise<string> {
  const { code } = await api.call('POST', 'console/links', { expires, uses });
  return consoleLink(api.address, code);
}
