import { refuse } from '../../runtime/base/errors.ts';
import { formatDuration } from '../../runtime/base/units.ts';
import { stringifyJson } from '../../runtime/encoding/json.ts';
import type { PointStatus } from '../../runtime/features/io/drivers.ts';
import type { ApiOptions } from '../api/client.ts';
import { parseValue } from '../options/common.ts';
import { driversIn, readDrivers } from '../settings/sections.ts';
import { printEach, printList, printOne, remark } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

type OnDevice = Pick<ApiOptions, 'data' | 'json'>;

const DEVICE_DATA = ['--data <dir>', 'the data folder of a device on this computer'] as const;
const JSON_OPTION = ['--json', 'print JSON'] as const;

export const io: Verb = (program) => {
  const parent = program.verb(
    'io',
    "show a device's inputs and outputs",
    'midge io pi-1',
    'midge io check device.json',
  );

  parent
    .defaultVerb('list', 'show their values now', 'midge io pi-1', 'midge io --data /var/lib/midge')
    .apiOptions('gateway or device')
    .argument('[device]', "leave it out if --data is the device's own folder")
    .apiAction(async (api, device: string | undefined, options: ApiOptions) => {
      const points = await (device === undefined ? api.get('io') : api.get('nodes/:node/io', { node: device }));
      show(points, options, 'It has no inputs or outputs. Name them under "config" in its settings.');
    });

  parent
    .verb(
      'check <file>',
      "check the drivers in a device's settings and read its inputs, touching no output",
      'midge io check device.json',
    )
    .option(...JSON_OPTION)
    .action(async (file: string, options: Pick<ApiOptions, 'json'>) => {
      const { tryOut } = await import('../../device/io/try-out.ts');
      show(await tryOut(await readDrivers(driversIn(file))), options, `${file} names no inputs or outputs.`);
    });

  parent
    .verb(
      'set <name> [json]',
      'set or break a simulated input; with neither, let it be again',
      'midge io set temperature 12.5 --data ~/.midge/devices/pi-1',
      'midge io set temperature --fault unplugged --data ~/.midge/devices/pi-1',
      'midge io set --data ~/.midge/devices/pi-1 temperature -- -4',
    )
    .option('--fault <text>', 'it fails with this; for outputs and calls too')
    .requiredOption(...DEVICE_DATA)
    .option(...JSON_OPTION)
    .apiAction(async (api, name: string, json: string | undefined, options: OnDevice & { fault?: string }) => {
      if (json !== undefined && options.fault !== undefined) refuse('give a value or --fault, not both.');
      const value = json && parseValue('the value is JSON, such as true or 21.5', json);
      const fields = { name, value, problem: options.fault };
      const point = await api.call('POST', 'io', fields);
      if (!point) refuse(`there is no input or output "${name}".`);
      // An input with a debounce has not taken the value yet.
      const shown = shownValue({ ...point, value: value ?? point.value });
      printOne(point, options, () => `${name}: ${point.problem ?? (shown || 'set')}`);
    });

  parent
    .verb('safe', "put a stopped device's outputs at their safe values", 'midge io safe --data /var/lib/midge')
    .requiredOption(...DEVICE_DATA)
    .option(...JSON_OPTION)
    .action(async (options: OnDevice) => {
      const { makeSafe } = await import('../../device/io/make-safe.ts');
      const outputs = await makeSafe(options.data);
      printEach(outputs, options, (output) => `${output.name} is safe: ${shownValue(output)}`);
      if (outputs.length === 0) remark('The device has no outputs.');
    });
};

function show(points: readonly PointStatus[], format: Pick<ApiOptions, 'json'>, ifNone: string): void {
  printList(points, format, { header: ['NAME', 'KIND', 'DRIVER', 'VALUE', 'AGE', 'NOTE'], row: rowOf, ifNone });
}

const shownValue = ({ value, unit = '' }: PointStatus): string =>
  value === undefined ? '' : `${stringifyJson(value)} ${unit}`.trim();

/** Who decides an output's value now. */
function controlOf({ writer, held, released, problem }: PointStatus): string | undefined {
  // With a problem, it is not known to have got there.
  const safe = problem ? 'to be made safe' : undefined;
  if (held) return `${safe ?? 'held safe'}, since ${held}`;
  if (released) return `${safe ?? 'made safe'} (${released}), and not written since`;
  return writer && `written by ${writer}`;
}

function rowOf(point: PointStatus): string[] {
  const { name, kind, driver, simulated, age, problem, safe, maxOn } = point;
  const notes = [
    problem,
    controlOf(point),
    safe !== undefined && `safe at ${stringifyJson(safe)}`,
    maxOn && `on for at most ${formatDuration(maxOn)}`,
  ];
  const cells = [shownValue(point), age === undefined ? '' : formatDuration(age), notes.filter(Boolean).join('; ')];
  return [name, kind, simulated ? `${driver} (simulated)` : driver, ...cells];
}
