import { MidgeError } from '../runtime/errors.ts';

/** The path of an agent given as `NAME@NODE`. */
export function agentPath(address: string): string {
  const [, name, node] = /^([\w-]+)@([\w-]+)$/.exec(address) ?? [];
  if (name && node) return `nodes/${node}/agents/${name}`;
  throw new MidgeError('bad-input', `expected an agent as NAME@DEVICE, such as thermostat@pi-1, but got "${address}".`);
}

/** An agent's name and where it is, from `NAME@WHERE` or from `NAME` and `--to`. */
export function splitAddress(address: string, to: string | undefined): [name: string, where: string | undefined] {
  const at = address.indexOf('@');
  if (at < 0) return [address, to];
  if (to === undefined) return [address.slice(0, at), address.slice(at + 1)];
  throw new MidgeError('bad-input', `${address} says where the agent is already. Leave --to out.`);
}
