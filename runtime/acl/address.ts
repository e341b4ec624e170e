import { MidgeError, quote } from '../base/errors.ts';

export const GATEWAY = 'gateway';
/** The people who run a node have this name on it. */
export const OPERATOR = 'ops';
/** Each node answers orders about its agents under this name. */
export const MANAGER = 'node';

const RESERVED_NAMES = [OPERATOR, MANAGER, GATEWAY, 'ams', 'df', 'all'];
const LOCAL_NAME = /^[a-z0-9][a-z0-9_-]{0,62}$/i;
// Loose, because foreign platforms choose their own names: `probe@10.0.0.7:1099/JADE`.
const ADDRESS = /^[^\s@\p{C}]{1,127}@[^\s\p{C}]{1,127}$/u;

export const addressOf = (name: string, node: string): string => `${name}@${node}`;
/** A node calls its own agents by their names, and visitors by their whole addresses. */
export const addressOn = (node: string, name: string): string => (name.includes('@') ? name : addressOf(name, node));
/** The inverse of `addressOn`. */
export const nameOn = (node: string, address: string): string => (nodeOf(address) === node ? nameOf(address) : address);
export const nameOf = (address: string): string => address.slice(0, address.indexOf('@'));
export const nodeOf = (address: string): string => address.slice(address.indexOf('@') + 1);

export const GATEWAY_OPERATOR = addressOf(OPERATOR, GATEWAY);
export const GATEWAY_MANAGER = addressOf(MANAGER, GATEWAY);

export const isOperator = (address: string, node: string): boolean =>
  address === GATEWAY_OPERATOR || address === addressOf(OPERATOR, node);

export function isAddress(text: unknown): text is string {
  return typeof text === 'string' && ADDRESS.test(text);
}

export const isName = (text: string): boolean => LOCAL_NAME.test(text);

/** Checks the name of an app, an agent or a device. */
export function checkName(name: unknown): string {
  if (typeof name !== 'string' || !LOCAL_NAME.test(name)) {
    throw new MidgeError('bad-input', `${quote(name)} is not a name. Use up to 63 letters, digits, "-" and "_".`);
  }
  if (RESERVED_NAMES.includes(name)) throw new MidgeError('bad-input', `"${name}" is reserved. Choose another name.`);
  return name;
}

/** Whether `text` fits a pattern in which `*` stands for any run of characters. Takes linear time for each part. */
export function matchesPattern(pattern: string, text: string): boolean {
  if (!pattern.includes('*')) return pattern === text;
  const [head = '', ...parts] = pattern.split('*');
  const tail = parts.pop() as string;
  let position = head.length;
  for (const part of parts) {
    const found = text.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return text.startsWith(head) && text.endsWith(tail) && position <= text.length - tail.length;
}
