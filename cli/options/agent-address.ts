import { refuse } from '../../runtime/base/errors.ts';

/** An agent's name and its node, from `NAME@DEVICE`. */
export function parseAddress(address: string): { readonly name: string; readonly node: string } {
  const [, name, node] = /^([\w-]+)@([\w-]+)$/.exec(address) ?? [];
  if (name && node) return { name, node };
  refuse(`expected an agent as NAME@DEVICE, such as thermostat@pi-1, but got "${address}".`);
}

export function checkAddress(address: string): string {
  parseAddress(address);
  return address;
}

/** An agent's name and where it is, from `NAME@WHERE` or from `NAME` and `--to`. */
export function splitAddress(address: string, to: string | undefined): [name: string, where: string | undefined] {
  const at = address.indexOf('@');
  if (at < 0) return [address, to];
  if (to === undefined) return [address.slice(0, at), address.slice(at + 1)];
  refuse(`${address} says where the agent is already. Leave --to out.`);
}
