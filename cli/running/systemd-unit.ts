import { realpathSync } from 'node:fs';
import { userInfo } from 'node:os';
import { resolve } from 'node:path';
import { refuse } from '../../runtime/base/errors.ts';
import { withoutLikelySecrets, withoutSecrets } from '../../runtime/base/secrets.ts';
import { print } from '../terminal/output.ts';

export const UNIT_OPTION = ['--print-unit', 'print a systemd unit that runs this command, and start nothing'] as const;

/** Left out, since anybody can read a unit. A join token is needed only once, and a webhook is remembered. */
const SECRET_OPTIONS = ['--join', '--webhook'];
/** Given again below, as a whole path. */
const DATA_OPTION = '--data';

const DEVICE_LINES = (midge: string, data: string): string[] => [
  'Type=notify',
  '# The device reports through systemd-notify, which is a process of its own.',
  'NotifyAccess=all',
  'WatchdogSec=30',
  'WatchdogSignal=SIGKILL',
  '# Only the device gets SIGTERM, so that the programs which hold its pins last until it has made them safe.',
  'KillMode=mixed',
  'TimeoutStopSec=30',
  `ExecStopPost=${midge} io safe --data ${data}`,
];

/** Prints a unit for the command that is running now, as the same user and in the same folder. */
export function printUnit(role: 'device' | 'gateway', dataFolder: string): void {
  const [, script = '', ...args] = process.argv;
  const midge = [process.execPath, realpathSync(script)].map(word).join(' ');
  const data = word(resolve(dataFolder));
  const lines = [
    '[Unit]',
    `Description=Midge ${role}`,
    // Not network-online: a device's agents must run with no network at all.
    'After=network.target',
    'StartLimitIntervalSec=0',
    '',
    '[Service]',
    `User=${userInfo().username}`,
    `WorkingDirectory=${withoutSpecifiers(process.cwd())}`,
    `EnvironmentFile=-/etc/midge/${role}.env`,
    `ExecStart=${midge} ${lasting(args).map(word).join(' ')} ${DATA_OPTION} ${data}`,
    ...(role === 'device' ? DEVICE_LINES(midge, data) : ['Type=exec']),
    'Restart=always',
    'RestartSec=2',
    '',
    '[Install]',
    'WantedBy=multi-user.target',
  ];
  print(lines.join('\n'));
}

function lasting(args: readonly string[]): string[] {
  const dropped = [...SECRET_OPTIONS, DATA_OPTION];
  const kept = args.filter(
    (arg, index) =>
      arg !== UNIT_OPTION[0] && !dropped.includes(arg.replace(/=.*/s, '')) && !dropped.includes(args[index - 1] ?? ''),
  );
  const holdsSecret = (arg: string): boolean =>
    arg !== (arg.includes('://') ? withoutLikelySecrets(arg) : withoutSecrets(arg));
  if (!kept.some(holdsSecret)) return kept;
  refuse(
    "anybody can read a unit. Take the password out of the address, or the key out of the command, and set its variable, such as MIDGE_MQTT_PASSWORD, in the unit's EnvironmentFile.",
  );
}

const withoutSpecifiers = (text: string): string => text.replaceAll('%', '%%');

/** systemd.syntax(7) quotes as JSON does, and systemd.service(5) then expands `%` and `$`. */
function word(text: string): string {
  return /^[\w@+=:,./-]+$/.test(text) ? text : withoutSpecifiers(JSON.stringify(text)).replaceAll('$', '$$$$');
}
