import { nameOf } from '../../../runtime/acl/address.ts';
import type { Service } from '../../../runtime/bundle/services.ts';
import { addressFrom } from '../../../runtime/fipa/names.ts';
import { type Frame, isFrame, type Term, writeSl } from '../../../runtime/fipa/sl.ts';

/* The frames of FIPA's agent management ontology (SC00023). */

/** What follows the first word of a list, such as the members of a `set`. */
export const membersOf = (term: Term | undefined): readonly Term[] => (Array.isArray(term) ? term.slice(1) : []);

/** A frame with no slots is written like a list of one word. */
export function frameIn(term: Term | undefined, kind: string): Frame | undefined {
  const frame = Array.isArray(term) && term.length === 1 ? { $: term[0] } : term;
  return isFrame(frame) && isSame(frame.$, kind) ? frame : undefined;
}

export function agentIn(identifier: Term | undefined): string | undefined {
  const name = frameIn(identifier, 'agent-identifier')?.name;
  return name === undefined ? undefined : addressFrom(plainText(name));
}

export const plainText = (term: Term): string => (typeof term === 'string' ? term : writeSl(term));

export const isSame = (a: Term, b: Term): boolean => plainText(a).toLowerCase() === plainText(b).toLowerCase();

export function countTerms(term: Term | undefined): number {
  const parts: (Term | undefined)[] = typeof term === 'object' ? Object.values(term) : [];
  return parts.reduce((sum: number, part) => sum + countTerms(part), 1);
}

/** Every slot of the template must match, and each member of a set must match some member. */
export function matches(template: Term, term: Term | undefined): boolean {
  if (term === undefined) return false;
  if (isFrame(template)) {
    // An agent is the same agent at any address, and a lease says nothing of what is offered.
    const slots = agentIn(template) ? ['name'] : Object.keys(template).filter((slot) => slot !== 'lease-time');
    const fits = (slot: string): boolean =>
      template[slot] === undefined ||
      (isFrame(term) && Object.hasOwn(term, slot) && matches(template[slot], term[slot]));
    return slots.every(fits);
  }
  if (!Array.isArray(template)) return isSame(template, term);
  return membersOf(template).every((wanted) => membersOf(term).some((member) => matches(wanted, member)));
}

const setOf = (members: readonly Term[] | undefined): Term | undefined => members && ['set', ...members];

export function serviceFrame({ name, type, protocols, ontologies, languages, properties }: Partial<Service>): Frame {
  return {
    $: 'service-description',
    name,
    type,
    protocols: setOf(protocols),
    ontologies: setOf(ontologies),
    languages: setOf(languages),
    properties: setOf(
      properties && Object.entries(properties).map(([name, value]) => ({ $: 'property', name, value })),
    ),
  };
}

/** JADE wants every service named, so the default is the agent's own name. */
export function descriptionOf(identifier: Frame, agent: string, services: readonly Service[]): Frame {
  const frames = services.map((service) => serviceFrame({ name: nameOf(agent), ...service }));
  return { $: 'df-agent-description', name: identifier, services: setOf(frames) };
}

export function servicesIn(description: Frame): Partial<Service>[] {
  return membersOf(description.services)
    .filter(isFrame)
    .map((service) => {
      const fields: Record<string, unknown> = {};
      for (const slot of ['name', 'type']) if (service[slot] !== undefined) fields[slot] = plainText(service[slot]);
      for (const slot of ['protocols', 'ontologies', 'languages'])
        if (service[slot]) fields[slot] = membersOf(service[slot]).map(plainText);
      const properties = membersOf(service.properties)
        .filter(isFrame)
        .map(({ name = '', value = '' }) => [plainText(name), typeof value === 'object' ? writeSl(value) : value]);
      return properties.length > 0 ? { ...fields, properties: Object.fromEntries(properties) } : fields;
    });
}
