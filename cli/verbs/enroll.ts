import type { Result } from '../../gateway/client/calls.ts';
import { refuse } from '../../runtime/base/errors.ts';
import { PHONE_PREFIX } from '../../runtime/link/socket-path.ts';
import type { ApiClient, ApiOptions } from '../api/client.ts';
import { collect, duration, numberFrom, type ProfileChoice, profileOption } from '../options/common.ts';
import { print, printJson, printOne, shellWord } from '../terminal/output.ts';
import type { Verb } from './verb.ts';

interface Options extends ApiOptions {
  readonly expires?: number;
  readonly replace?: true;
  readonly uses?: number;
  readonly label?: string[];
  readonly withdraw?: true;
  readonly profile: ProfileChoice;
  readonly serial?: string;
  readonly mail?: string;
}

type Enrolment = Result<'POST', 'devices'>;

const LOOPBACK = /^(127\.|\[::1\]$|localhost$)/;

export const enroll: Verb = (program) =>
  program
    .verb(
      'enroll [name]',
      'make a join token, and print the command for the device',
      'midge enroll pi-1',
      'midge enroll anna --profile phone',
      'midge enroll pump --uses 200 --label site=north --expires 30d',
      "midge enroll palm-1 --profile palm --serial '/dev/ttyS0?baud=19200'",
    )
    .option('--expires <time>', 'how long the token is good for (default: 24h)', duration)
    .option('--label <key=value>', 'give the device this label; may be repeated', collect)
    .option('--uses <number>', 'admit this many devices, each named NAME-something', numberFrom(1, 1_000_000))
    .option('--replace', 'remove the device that has this name now; the new one gets its labels and agents')
    .option('--withdraw', 'make no token, and end those that were made for this name')
    .addOption(profileOption('pi'))
    .option('--serial <path>', 'print a command that uses this port of the device, in place of MQTT')
    .option('--mail <file>', 'print a command that uses this mail settings file on the device')
    .apiAction(async (api, given: string | undefined, options: Options) => {
      const { expires, replace, uses, label: labels, profile, serial, mail } = options;
      const name = given ?? (uses && 'device');
      if (!name) refuse('give the name of the device, or --uses for a token that admits many.');
      if (options.withdraw) {
        const result = await api.call('DELETE', 'invites/:name', { name });
        return printOne(result, options, () => `No more devices can join as ${name}. Those that have joined stay.`);
      }
      const enrolment = await api.call('POST', 'devices', { name, expires, replace, uses, labels });
      if (profile === 'phone') return printPhoneCode(enrolment, api, options);
      const chosen = [...(serial ? ['--serial', serial] : []), ...(mail ? ['--mail', mail] : [])];
      const link = chosen.length > 0 ? chosen : ['--mqtt', enrolment.mqtt];
      const limits = profile === 'pi' ? [] : ['--profile', profile];
      // The token is in a variable, since every user of the device can read a running command's arguments.
      const command = [`MIDGE_JOIN=${enrolment.token}`, 'midge', 'device', ...link, ...limits].map(shellWord).join(' ');
      if (options.json) return printJson({ ...enrolment, command });
      const [who, where] = uses
        ? [`${uses} devices as ${name}-*`, `On each device, run this. Add --name ${name}-SOMETHING to choose its name`]
        : [`one device as ${name}`, 'On the device, run'];
      print(
        `This join token admits ${who}, until ${enrolment.expiresAt}:\n\n  ${enrolment.token}\n\n${where}:\n\n  ${command}`,
      );
      if (chosen.length === 0 && LOOPBACK.test(new URL(enrolment.mqtt).hostname))
        print(
          '\nThat address works only on this computer. For a device elsewhere, start the gateway with --host 0.0.0.0.',
        );
    });

async function printPhoneCode(enrolment: Enrolment, api: ApiClient, { uses, json }: Options): Promise<void> {
  const { joinUrlOf, printQrCode } = await import('../terminal/qr-code.ts');
  const { name, token, expiresAt, phone } = enrolment;
  const join = joinUrlOf(phone ?? new URL(PHONE_PREFIX, api.address).href, token);
  if (json) return printJson({ ...enrolment, join });
  print(`This admits ${uses ? `${uses} phones as ${name}-*` : `one phone as ${name}`}, until ${expiresAt}:`);
  printQrCode(join);
  if (join.startsWith('http:'))
    print('That works only in a browser on this computer. For phones, run: midge gateway --field');
}
