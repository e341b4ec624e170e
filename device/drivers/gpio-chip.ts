import { existsSync } from 'node:fs';
import { messageOf, quote } from '../../runtime/base/errors.ts';
import { KiB } from '../../runtime/base/units.ts';
import { Child } from './child.ts';

/** The chips behind a Raspberry Pi's header. A Pi 5's is `gpiochip4` before kernel 6.6.45, and `gpiochip0` after. */
const HEADER_LABELS = ['pinctrl-rp1', 'pinctrl-bcm2711', 'pinctrl-bcm2835'];

/**
 * The kernel numbers chips as it finds them, so they are best chosen by label.
 * @param wanted a label, a name, a number or a path. The default is a Pi's header, or on another board the first chip.
 */
export async function findChip(wanted: string | undefined): Promise<string> {
  if (wanted && (/^(gpiochip)?\d+$|^\//.test(wanted) || existsSync(`/dev/${wanted}`))) return wanted;
  const listing = await new Child(['gpiodetect']).output(16 * KiB).catch((error) => {
    throw new Error(`${messageOf(error)}. Check that this user is in the group gpio, or give "chip" by its name`);
  });
  const chips = [...listing.matchAll(/^(\w+) \[(.*)\]/gm)].map(([, name = '', label = '']) => ({ name, label }));
  const fitting = chips.filter(({ label }) => (wanted ? label === wanted : HEADER_LABELS.includes(label)));
  const [found, ...others] = fitting.map(({ name }) => name);
  if (others.length > 0) throw new Error(`give "chip" as one of ${[found, ...others].join(', ')}`);
  if (found || !wanted) return found ?? 'gpiochip0';
  const known = chips.map(({ name, label }) => `${name} (${label})`).join(', ');
  throw new Error(`there is no GPIO chip ${quote(wanted)}. There is: ${known || 'none'}`);
}
