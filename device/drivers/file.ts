import { resolve } from 'node:path';
import { type Driver, role } from './kit/driver.ts';
import { filePath } from './kit/settings.ts';
import { polling, writeAttribute } from './sysfs.ts';
import { parsing, simulatedOfType, valueIn, worded, wording } from './text-values.ts';

/** Any file that holds one value. */
export const file: Driver = {
  input: role({
    settings: { path: filePath, ...parsing('number') },
    open: (settings, { folder }) =>
      polling(async (read) => valueIn(await read(resolve(folder, settings.path)), settings)),
    simulate: simulatedOfType,
  }),
  output: role({
    settings: { path: filePath, ...wording('1', '0') },
    open: (settings, { folder }) => ({
      write: (value) => writeAttribute(resolve(folder, settings.path), worded(value, settings)),
    }),
  }),
};
