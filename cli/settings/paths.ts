import { homedir } from 'node:os';
import { resolve } from 'node:path';

/** No shell has seen a path in a settings file, so `~` is still to be expanded. */
export const pathFrom = (folder: string, path: string): string => resolve(folder, path.replace(/^~(?=\/|$)/, homedir));

/** Makes the certificate files that an address names, as in `?ca=ca.pem`, start at `folder`. */
export const addressFrom = (folder: string, address: string): string =>
  address.replace(/(?<=[?&](?:ca|cert|key)=)(?!\/|%2f)(~\/)?(?=[^&])/gi, (home) =>
    encodeURIComponent(`${pathFrom(folder, home)}/`),
  );
