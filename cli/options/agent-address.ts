import { refuse } from '../../runtime/base/errors.ts';

function partsOf(address: string): [name: string, node: string] {
  const [, name, node] = /^([\w-]+)@([\w-]+)$/.exec(address) ?? [];
  if (name && node) return [name, node];
  refuse(`expected an agent as NAME@DEVICE, such as thermostat@pi-1, but got "${address}".`);
}

/** The API's path for an agent, as its node has it. */
export function agentPath(address: string): string {
  const [name, node] = partsOf(address);
  return `nodes/${node}/agents/${name}`;
}

/** The API's path for an agent's journeys. */
export const homePath = (address: string): string => `agents/${partsOf(address).join('@')}`;

/** An agent's name and where it is, from `NAME@WHERE` or from `NAME` and `--to`. */
export function splitAddress(address: string, to: string | undefined): [name: string, where: string | undefined] {
  const at = address.indexOf('@');
  if (at < 0) return [address, to];
  if (to === undefined) return [address.slice(0, at), address.slice(at + 1)];
  refuse(`${address} says where the agent is already. Leave --to out.`);
}
