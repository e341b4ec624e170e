/** The text of whatever an agent's code threw. */
export const messageOf = (thrown: unknown): string =>
  String((thrown as Error | null)?.message ?? (typeof thrown === 'object' ? JSON.stringify(thrown) : thrown));
