import { join } from 'node:path';
import { quote } from '../../runtime/base/errors.ts';
import { type Driver, role } from './kit/driver.ts';
import { tidy } from './kit/point-settings.ts';
import { optional, orElse, textLike } from './kit/settings.ts';
import { drifting } from './kit/simulation.ts';
import { measurable } from './measurable.ts';
import { entriesOf, entryName, findDevice, polling, readAttribute } from './sysfs.ts';
import { parseNumber } from './text-values.ts';

/* The kernel's sensors, in whole units. Each finds its device afresh for each sample, since it may be plugged in again. */

const CELSIUS = { unit: '°C', min: -273.15 };
const kindOf = (channel: string): string => /^[a-z]+/.exec(channel)?.[0] ?? '';

/** Documentation/ABI/testing/sysfs-class-thermal: `temp` is in thousandths of a degree. */
export const thermal: Driver = {
  input: role({
    settings: { zone: orElse('thermal_zone0', entryName('cpu-thermal')) },
    defaults: CELSIUS,
    open: ({ zone }, { sysfs }) =>
      polling(async (read) => {
        const folder = await findDevice(join(sysfs, 'class/thermal'), 'type', zone);
        return measurable(parseNumber(await read(join(folder, 'temp'))) / 1000, 'temp');
      }),
    simulate: drifting(48, 4),
  }),
};

/** Documentation/ABI/testing/sysfs-class-hwmon: how many of each file's units make a °C, V, A, W, J, % or rpm. */
const HWMON_UNITS: Readonly<Record<string, number>> = {
  temp: 1e3,
  in: 1e3,
  curr: 1e3,
  power: 1e6,
  energy: 1e6,
  humidity: 1e3,
  fan: 1,
};

export const hwmon: Driver = {
  input: role({
    settings: {
      chip: entryName('ina219'),
      channel: textLike(
        new RegExp(`^(${Object.keys(HWMON_UNITS).join('|')})\\d+$`),
        'a channel such as "temp1" or "in0"',
      ),
    },
    open: ({ chip, channel }, { sysfs }) =>
      polling(async (read) => {
        const folder = await findDevice(join(sysfs, 'class/hwmon'), 'name', chip);
        // With an open diode or a broken fan, the input file still holds a number.
        const fault = `${channel}_fault`;
        if ((await entriesOf(folder)).includes(fault) && parseNumber(await read(join(folder, fault))) !== 0)
          throw new Error(`${chip} says that ${channel} has a fault`);
        const kind = kindOf(channel);
        return measurable(parseNumber(await read(join(folder, `${channel}_input`))) / (HWMON_UNITS[kind] ?? 1), kind);
      }),
    simulate: drifting(24, 1),
  }),
};

/** Documentation/ABI/testing/sysfs-bus-iio gives these in thousandths, and the rest in whole units. */
const IIO_THOUSANDTHS = ['temp', 'voltage', 'altvoltage', 'current', 'power', 'humidityrelative'];

export const iio: Driver = {
  input: role({
    settings: {
      device: entryName('bme280'),
      channel: textLike(/^(?!in_)[a-z][\w-]*$/, 'a channel such as "temp" or "voltage0", without "in_"'),
    },
    open: ({ device, channel }, { sysfs }) =>
      polling(async (read) => {
        const folder = await findDevice(join(sysfs, 'bus/iio/devices'), 'name', device);
        const files = await entriesOf(folder);
        const kind = kindOf(channel);
        // A scale or an offset may be the channel's own, or shared by all of its kind.
        const owners = [channel, channel.replace(/\d+/g, ''), kind];
        const attribute = async (name: string, among: readonly string[]): Promise<number | undefined> => {
          const file = among.map((owner) => `in_${owner}_${name}`).find((candidate) => files.includes(candidate));
          return file === undefined ? file : parseNumber(await read(join(folder, file)));
        };
        const model = files.includes('name') ? await readAttribute(join(folder, 'name')) : '';
        const inWholeUnits = (amount: number): number =>
          measurable(tidy(IIO_THOUSANDTHS.includes(kind) ? amount / 1000 : amount), kind, model);
        const fromRaw = async (): Promise<number> => {
          const raw = await attribute('raw', [channel]);
          if (raw === undefined) throw new Error(`${folder} has no in_${channel}_input or in_${channel}_raw`);
          const [offset = 0, scale] = [await attribute('offset', owners), await attribute('scale', owners)];
          // With no scale, the unit is unknown, and the bare count is all that there is.
          return scale === undefined ? raw + offset : inWholeUnits((raw + offset) * scale);
        };
        const processed = await attribute('input', [channel]);
        return processed === undefined ? fromRaw() : inWholeUnits(processed);
      }),
    simulate: drifting(1.65, 0.5),
  }),
};

const THERMOMETER = /^(10|22|28|3b|42)-[0-9a-f]{12}$/;

/** Documentation/w1/slaves/w1_therm.rst. `w1_slave` shows the scratchpad, and so tells more faults than `temperature`. */
export const w1: Driver = {
  input: role({
    settings: { id: optional(textLike(THERMOMETER, 'a thermometer such as "28-0316a2794aff"')) },
    defaults: { ...CELSIUS, every: '10s' },
    open: ({ id }, { sysfs }) =>
      polling(async (read) => {
        const bus = join(sysfs, 'bus/w1/devices');
        const thermometer = id ?? (await onlyThermometer(bus));
        return measurable(celsiusIn(await read(join(bus, thermometer, 'w1_slave'))), 'temp', thermometer);
      }),
    simulate: drifting(19, 2),
  }),
};

async function onlyThermometer(bus: string): Promise<string> {
  const [id, ...others] = (await entriesOf(bus)).filter((entry) => THERMOMETER.test(entry));
  if (id === undefined) throw new Error(`there is no thermometer in ${bus}. Check its wires and its pull-up resistor`);
  if (others.length > 0) throw new Error(`give "id" as one of ${[id, ...others].join(', ')}`);
  return id;
}

function celsiusIn(report: string): number {
  const [, bytes = '', verdict, thousandths] = /^(.{26}) : crc=\w\w (YES|NO)\n.*t=(-?\d+)\s*$/.exec(report) ?? [];
  if (!verdict) throw new Error(`it gave ${quote(report)}, which is not a thermometer's report`);
  if (verdict === 'NO') throw new Error('its checksum is wrong. Check its wires');
  // A data line that is held low reads as zeros, whose checksum is right.
  if (/^[0 ]+$/.test(bytes)) throw new Error('its data line is stuck low. Check its pull-up resistor');
  const isFromPowerOn = thousandths === '85000' && bytes.split(' ')[6] === '0c';
  if (isFromPowerOn || thousandths === '127937') throw new Error('it lost power while it was measuring');
  return Number(thousandths) / 1000;
}
