import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { located } from '../../runtime/base/errors.ts';
import type { ValueObject } from '../../runtime/encoding/value.ts';
import { readJsonObject } from '../../runtime/platform/node/json-file.ts';

/** Settings that have a schema of their own, such as the drivers'. */
export interface Section {
  readonly fields: ValueObject;
  /** Where its relative paths start. */
  readonly folder: string;
  /** Where it was written, for an error message. */
  readonly label: string;
}

/** The name of a JSON file, or what the settings file holds in that name's place. */
export type GivenSection = string | Section;

export const sectionIn = (file: string): Section => ({
  fields: readJsonObject(file),
  folder: resolve(dirname(file)),
  label: file,
});

export const nestedIn = ({ folder, label }: Section, name: string, fields: ValueObject): Section => ({
  fields,
  folder,
  label: `${label}: "${name}"`,
});

export async function readSection<T>(given: GivenSection, parse: (section: Section) => T | Promise<T>): Promise<T> {
  const section = typeof given === 'string' ? sectionIn(given) : given;
  try {
    return await parse(section);
  } catch (error) {
    throw located(section.label, error);
  }
}

/** No shell has seen a path in a settings file, so `~` is still to be expanded. */
export const pathFrom = (folder: string, path: string): string => resolve(folder, path.replace(/^~(?=\/|$)/, homedir));

/** Makes the certificate files that an address names, as in `?ca=ca.pem`, start at `folder`. */
export const addressFrom = (folder: string, address: string): string =>
  address.replace(/(?<=[?&](?:ca|cert|key)=)(?!\/|%2f)(~\/)?(?=[^&])/gi, (home) =>
    encodeURIComponent(`${pathFrom(folder, home)}/`),
  );
