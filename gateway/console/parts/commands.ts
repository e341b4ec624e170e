/** The name that the manual gives the fleet's signing key. The gateway does not know where that is. */
export const KEY_FILE = 'fleet.key';

export const deployFolderCommand = (folder: string, to: string): string =>
  `midge deploy ${folder} --key ${KEY_FILE} --to ${to}`;

/** For an app that ships with Midge. */
export const deployCommand = (app: string, to: string): string => deployFolderCommand(`firmware-bundles/${app}`, to);
