import { resolve } from 'node:path';
import { located, quote, refuse, within } from '../../runtime/base/errors.ts';
import { object, readFields } from '../../runtime/encoding/fields.ts';
import type { ValueObject } from '../../runtime/encoding/value.ts';
import type { Driver, Kind, Place, Port, Role, Wire } from '../drivers/kit/driver.ts';
import {
  type CallSettings,
  checkOutput,
  checkQuantity,
  type InputSettings,
  type OutputSettings,
  SHARED_SETTINGS,
} from '../drivers/kit/point-settings.ts';
import { filePath, orElse, text } from '../drivers/kit/settings.ts';
import { Simulation } from '../drivers/kit/simulation.ts';
import { findDriver } from './catalogue.ts';

/** A device's configuration file, as it was written. */
export interface ConfigSource {
  readonly fields: ValueObject;
  /** Where its relative paths start. */
  readonly folder: string;
  /** Replaces every driver with its simulated form. */
  readonly simulate?: boolean;
}

/** One name in the file, checked and ready to open. */
export interface Plan<Settings> {
  readonly name: string;
  readonly settings: Settings;
  readonly simulation: Simulation | undefined;
  open(wire: Omit<Wire, keyof Place | 'name'>): Port | Promise<Port>;
}

export interface Config {
  readonly inputs: readonly Plan<InputSettings>[];
  readonly outputs: readonly Plan<OutputSettings>[];
  readonly calls: readonly Plan<CallSettings>[];
  /** Set if it came from a file. */
  readonly source?: ConfigSource;
}

/** No dots: telemetry uses them to name the parts of a value. */
const NAME = /^[a-z0-9][\w-]{0,62}$/i;
const MAX_NAMES = 256;
/** A simulated port's values are already in the agent's terms, so they are not converted. */
const UNCONVERTED = { scale: undefined, offset: undefined, activeLow: false };

/** Loads the code of the drivers that the file names, and of no others. Nothing is opened yet. */
export async function readConfig(source: ConfigSource, own: Readonly<Record<string, Driver>> = {}): Promise<Config> {
  const section = orElse({}, object);
  const { $schema: _, ...fields } = source.fields;
  const file = readFields(fields, {
    inputs: section,
    outputs: section,
    calls: section,
    sysfs: orElse('/sys', filePath),
  });
  checkNames([file.inputs, file.outputs, file.calls].flatMap(Object.keys));
  const place = { folder: source.folder, sysfs: resolve(source.folder, file.sysfs) };

  async function plansFor<Settings>(kind: Kind, entries: ValueObject): Promise<Plan<Settings>[]> {
    const plans: Plan<Settings>[] = [];
    for (const [name, entry] of Object.entries(entries)) {
      try {
        const given = object(entry);
        const driverName = within('"driver"', () => text(given.driver));
        const driver = Object.hasOwn(own, driverName) ? own[driverName] : await findDriver(driverName, given, place);
        const role = driver?.[kind] ?? refuse(`the driver ${quote(driverName)} has no ${kind}s.`);
        plans.push(planOf(name, kind, role, source.simulate ? { ...given, simulate: true } : given, place));
      } catch (error) {
        throw located(`${kind} "${name}"`, error);
      }
    }
    return plans;
  }

  return {
    inputs: await plansFor('input', file.inputs),
    outputs: await plansFor('output', file.outputs),
    calls: await plansFor('call', file.calls),
  };
}

function checkNames(names: readonly string[]): void {
  if (names.length > MAX_NAMES) refuse(`a device may have ${MAX_NAMES} inputs, outputs and calls.`);
  for (const [index, name] of names.entries()) {
    if (!NAME.test(name)) refuse(`${quote(name)} is not a name. Use up to 63 letters, digits, "-" and "_".`);
    if (names.indexOf(name) < index) refuse(`"${name}" is named twice. An output can be read under its own name.`);
  }
}

function planOf<Settings>(name: string, kind: Kind, role: Role, given: ValueObject, place: Place): Plan<Settings> {
  const read = (fields: ValueObject): never =>
    readFields(fields, { ...SHARED_SETTINGS[kind], ...role.settings } as never);
  // A driver's own unit and range do not apply to a value that has been scaled.
  const { unit: _unit, min: _min, max: _max, ...unscaled } = role.defaults ?? {};
  const isScaled = kind === 'input' && (given.scale ?? given.offset) !== undefined;
  let settings: ValueObject = read({ ...(isScaled ? unscaled : role.defaults), ...given });
  if (kind !== 'call') checkQuantity(settings as never);
  if (kind === 'output') settings = checkOutput(settings as never, role);
  role.check?.(settings);
  const simulation = settings.simulate ? new Simulation(kind, role.simulate?.(settings), settings) : undefined;
  return {
    name,
    settings: (simulation ? { ...settings, ...UNCONVERTED } : settings) as Settings,
    simulation,
    open: (wire) => (simulation ? simulation.open(wire) : role.open(settings, { ...wire, ...place, name })),
  };
}
