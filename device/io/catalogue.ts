import { quote, refuse, suggest } from '../../runtime/base/errors.ts';
import type { ValueObject } from '../../runtime/encoding/value.ts';
import type { Driver, Place } from '../drivers/kit/driver.ts';

const sensors = () => import('../drivers/sensors.ts');
const actuators = () => import('../drivers/actuators.ts');

/** Each is loaded only by a device that names it. */
const DRIVERS: Readonly<Record<string, () => Promise<Driver>>> = {
  gpio: async () => (await import('../drivers/gpio.ts')).gpio,
  thermal: async () => (await sensors()).thermal,
  hwmon: async () => (await sensors()).hwmon,
  iio: async () => (await sensors()).iio,
  w1: async () => (await sensors()).w1,
  pwm: async () => (await actuators()).pwm,
  led: async () => (await actuators()).led,
  file: async () => (await import('../drivers/file.ts')).file,
  folder: async () => (await import('../drivers/folder.ts')).folder,
  serial: async () => (await import('../drivers/serial.ts')).serial,
  nmea: async () => (await import('../drivers/nmea.ts')).nmea,
  mqtt: async () => (await import('../drivers/mqtt.ts')).mqtt,
  program: async () => (await import('../drivers/program.ts')).program,
};

/** @param name that of a driver that ships with Midge, or the path of a user's module */
export async function findDriver(name: string, given: ValueObject, place: Place): Promise<Driver> {
  if (/\.[cm]?js$/.test(name)) return (await import('../drivers/user-module.ts')).userDriver(name, given, place);
  if (Object.hasOwn(DRIVERS, name)) return (DRIVERS[name] as () => Promise<Driver>)();
  return refuse(`${quote(name)} is not a driver, or the path of a .js file. ${suggest(name, Object.keys(DRIVERS))}`);
}
