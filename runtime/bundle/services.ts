import * as v from 'valibot';
import { checked } from '../base/checking.ts';

const text = v.pipe(v.string(), v.nonEmpty(), v.maxLength(256));
const texts = v.optional(v.array(text));

export const SERVICE_FIELDS = {
  type: text,
  name: v.optional(text),
  protocols: texts,
  ontologies: texts,
  languages: texts,
  properties: v.optional(v.record(text, v.union([v.string(), v.number(), v.boolean()]))),
};
const SERVICE = v.strictObject(SERVICE_FIELDS);
const SERVICES = v.pipe(v.array(SERVICE), v.maxLength(32));

/** Something that an agent offers, as the directory lists it. */
export type Service = v.InferOutput<typeof SERVICE>;

/** Plain text stands for a service of that type. */
export function parseServices(list: unknown): Service[] {
  const expand = (item: unknown): unknown => (typeof item === 'string' ? { type: item } : item);
  return checked(SERVICES, Array.isArray(list) ? list.map(expand) : list, 'a list of services');
}
