import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Driver, role } from './kit/driver.ts';
import { orElse, whole } from './kit/settings.ts';
import { entryName, readAttribute, writeAttribute } from './sysfs.ts';
import { parseNumber } from './text-values.ts';

/** Documentation/driver-api/pwm.rst. The value is the share of each period for which the pin is high. */
export const pwm: Driver = {
  output: role({
    settings: {
      chip: orElse(0, whole(0, 1023)),
      channel: orElse(0, whole(0, 1023)),
      frequency: orElse(1000, whole(1, 100_000_000)),
    },
    defaults: { min: 0, max: 1 },
    takes: 'fraction',
    async open({ chip, channel, frequency }, { sysfs, safe }) {
      const parent = join(sysfs, `class/pwm/pwmchip${chip}`);
      const file = (name: string): string => join(parent, `pwm${channel}`, name);
      const period = Math.round(1e9 / frequency);
      const write = (share: unknown): Promise<void> =>
        writeAttribute(file('duty_cycle'), Math.round(Number(share) * period));
      // udev takes a moment to open the new files to the gpio group. Until then this fails, and is tried again.
      if (!existsSync(file(''))) await writeAttribute(join(parent, 'export'), channel);
      // The kernel refuses a duty cycle that is longer than the period, at any step.
      if (parseNumber(await readAttribute(file('duty_cycle'))) > period) await write(safe);
      await writeAttribute(file('period'), period);
      await write(safe);
      await writeAttribute(file('enable'), 1);
      return { write };
    },
  }),
};

/** Documentation/ABI/testing/sysfs-class-led. It is a switch, or with a range, a share of its full brightness. */
export const led: Driver = {
  output: role({
    settings: { led: entryName('ACT') },
    takes: 'fraction',
    async open({ led }, { sysfs }) {
      const file = (name: string): string => join(sysfs, 'class/leds', led, name);
      const full = parseNumber(await readAttribute(file('max_brightness')));
      // A trigger, such as disk activity, would go on changing it.
      if (existsSync(file('trigger'))) await writeAttribute(file('trigger'), 'none');
      return { write: (share) => writeAttribute(file('brightness'), Math.round(Number(share) * full)) };
    },
  }),
};
