import { formatRange, isInRange, type Range } from './kit/point-settings.ts';

/* What a sensor can measure. It gives other numbers when it is broken, or is misread by its kernel driver. */

type Ranges = Readonly<Record<string, Range>>;

/** The formula in Sensirion's data sheets runs a little past both ends. */
const HUMIDITY = { min: -6, max: 119 };

/** By the kernel's name for the kind of channel, in whole units. No thermocouple goes past 2,500 °C. */
const OF_ANY_SENSOR: Ranges = {
  temp: { min: -273.15, max: 2500 },
  humidity: HUMIDITY,
  humidityrelative: HUMIDITY,
  fan: { min: 0 },
  illuminance: { min: 0 },
  concentration: { min: 0 },
  massconcentration: { min: 0 },
};

const BY_MODEL: readonly (readonly [RegExp, Ranges])[] = [
  // The kernel's driver for the DHT11 and the DHT22. Some DHT22s code a frost in a way that it reads as -3,276 °C.
  [/^dht11/, { temp: { min: -40, max: 125 }, humidityrelative: { min: 0, max: 100 } }],
  // The 1-wire families of the DS18S20, DS1822, DS18B20 and DS28EA00. Family 3b includes a thermocouple's converter.
  [/^(10|22|28|42)-[0-9a-f]{12}$/, { temp: { min: -55, max: 125 } }],
];

/** @param model the kernel's name for the sensor */
export function measurable(amount: number, kind: string, model = ''): number {
  const range = BY_MODEL.find(([pattern]) => pattern.test(model))?.[1][kind] ?? OF_ANY_SENSOR[kind];
  if (!range || isInRange(amount, range)) return amount;
  throw new Error(`it gave ${amount}, which it cannot measure: that is not ${formatRange(range)}`);
}
