import { existsSync } from 'node:fs';
import { checkName } from '../../runtime/acl/address.ts';
import { refuse } from '../../runtime/base/errors.ts';
import { DEVICE_PROFILES } from '../../runtime/base/profiles.ts';
import { homeFolder, joinOption, type ProfileChoice, profileOption } from '../options/common.ts';
import { linkOptions } from '../options/links.ts';
import { type VisitorOptions, visitorsIn, withVisitorOptions } from '../options/visitors.ts';
import { Display, NO_SCREEN_OPTION, SCREEN_OPTION } from '../running/display.ts';
import { runDevices, type Starter } from '../running/run-devices.ts';
import { printUnit, UNIT_OPTION } from '../running/systemd-unit.ts';
import type { GivenSection } from '../settings/section.ts';
import { MAIL_OPTION, readDrivers, readMail } from '../settings/sections.ts';
import { logFormatOption, withSettings } from '../settings/settings.ts';
import { formatLog, type LogFormat, remark } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

interface Options extends VisitorOptions {
  readonly join?: string;
  readonly name?: string;
  readonly data?: string;
  readonly profile: ProfileChoice;
  readonly screen?: boolean;
  readonly mail?: GivenSection;
  readonly trustClock?: true;
  readonly logFormat: LogFormat;
  readonly config?: GivenSection;
  readonly printUnit?: true;
}

export const device: Verb = (program) => {
  const command = program
    .verb(
      'device',
      'run a device; give several links in order of preference',
      'MIDGE_JOIN=TOKEN midge device --mqtt mqtt://gateway.local:1883',
      "midge device --data /var/lib/midge --mqtt mqtt://gateway.local:1883 --serial '/dev/ttyUSB0?baud=9600'",
      'midge device --settings device.json --print-unit',
    )
    .addOption(joinOption())
    .option('--name <name>', 'its name, with a token that admits many (default: made up at its first boot)')
    .option('--data <dir>', 'where it keeps its key, queues and agents (default: ~/.midge/devices/NAME)')
    .option('--config <json-file>', 'its inputs and outputs, and their drivers')
    .option(...MAIL_OPTION)
    .addOption(profileOption('pi'))
    .option(...SCREEN_OPTION)
    .option(...NO_SCREEN_OPTION)
    .option('--trust-clock', "believe this computer's clock until the gateway has given the time")
    .option(...UNIT_OPTION);
  const links = linkOptions(withVisitorOptions(command));

  withSettings(command.addOption(logFormatOption())).action(async (options: Options) => {
    const { startDevice } = await import('../../device/daemon.ts');
    const { parseJoinToken } = await import('../../runtime/link/join-token.ts');
    const token = options.join === undefined ? undefined : parseJoinToken(options.join);
    if (options.name !== undefined) checkName(options.name);
    const data = options.data ?? (token && homeFolder(`devices/${options.name ?? token.name}`));
    if (data === undefined || (!token && !existsSync(data))) {
      refuse(
        'a new device needs a token from `midge enroll NAME`, in MIDGE_JOIN or --join. One that has joined needs its --data folder.',
      );
    }
    const mail = options.mail === undefined ? undefined : await readMail(options.mail, 'device');
    if (links.length === 0 && !mail) refuse('a device needs a link to its gateway: give --mqtt, --serial or --mail.');
    const config = options.config === undefined ? undefined : await readDrivers(options.config);
    if (options.printUnit) {
      printUnit('device', data);
      if (!existsSync(data))
        remark('The unit holds no join token. Run this once without --print-unit, so that the device joins.');
      return;
    }
    const profile = DEVICE_PROFILES[options.profile];
    const display = new Display(options);
    const start: Starter = (onRejected) =>
      startDevice({
        data,
        token,
        name: options.name,
        links,
        mail,
        config,
        profile,
        visitors: visitorsIn(options),
        trustsOwnClock: options.trustClock,
        onRejected,
        onLog: (line) => display.log(formatLog(line, options.logFormat)),
      });
    await runDevices([start], display);
  });
};
