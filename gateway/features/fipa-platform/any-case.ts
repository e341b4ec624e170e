import { addressOf, matchesPattern, nameOf, nodeOf } from '../../../runtime/acl/address.ts';

/* FIPA's names ignore case, and Midge's do not. These find Midge's spelling of a name. */

/** The one name that differs from `name` only in case, if there is just one. */
export function spellingOf(name: string, names: Iterable<string>): string | undefined {
  const lower = name.toLowerCase();
  const alike = new Set<string>();
  for (const other of names) if (other.length === name.length && other.toLowerCase() === lower) alike.add(other);
  return alike.size === 1 ? [...alike][0] : undefined;
}

/** A peer's agent, respelled to match one of an agent's `accept` rules, if any matches when case is ignored. */
export function acceptedAs(address: string, rules: readonly string[]): string | undefined {
  if (rules.some((rule) => matchesPattern(rule, address))) return address;
  const spellings = rules
    .filter((rule) => rule.includes('@') && matchesPattern(rule.toLowerCase(), address.toLowerCase()))
    .map((rule) => addressOf(respell(nameOf(address), nameOf(rule)), nodeOf(address)));
  return spellings.find((spelling) => rules.some((rule) => matchesPattern(rule, spelling)));
}

/** Takes from a pattern the letters that it gives, and from the name those that a `*` stands for. */
function respell(name: string, pattern: string): string {
  const parts = pattern.split('*');
  let spelling = '';
  for (const [index, part] of parts.entries()) {
    const isLast = index === parts.length - 1;
    const start = isLast ? name.length - part.length : name.toLowerCase().indexOf(part.toLowerCase(), spelling.length);
    spelling += name.slice(spelling.length, start) + part;
  }
  return spelling.toLowerCase() === name.toLowerCase() ? spelling : name;
}
