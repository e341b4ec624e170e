import type { Enrolment } from '../../gateway/routes.ts';
import { parseDuration } from '../../runtime/units.ts';
import { ApiClient, type ApiOptions, withApiOptions } from '../api-client.ts';
import { print, printJson, shellWord } from '../terminal.ts';
import { type ProfileChoice, parsedBy, profileOption, type Verb, verb } from '../verb.ts';

interface Options extends ApiOptions {
  readonly expires?: number;
  readonly replace?: true;
  readonly profile: ProfileChoice;
  readonly serial?: string;
  readonly mail?: string;
}

export const enroll: Verb = (program) =>
  withApiOptions(
    verb(
      program,
      'enroll <name>',
      'make a one-time join token, and print the command for the device',
      'midge enroll pi-1',
      "midge enroll palm-1 --profile palm --serial '/dev/ttyS0?baud=19200'",
    )
      .option('--expires <time>', 'how long the token is good for (default: 24h)', parsedBy(parseDuration))
      .option('--replace', 'remove the device that has this name now')
      .addOption(profileOption('pi'))
      .option('--serial <path>', 'print a command that uses this port of the device, in place of MQTT')
      .option('--mail <file>', 'print a command that uses this mail settings file on the device'),
  ).action(async (name: string, options: Options) => {
    const { expires, replace, profile, serial, mail } = options;
    const enrolment = await new ApiClient(options).call<Enrolment>('POST', 'devices', { name, expires, replace });
    const chosen = [...(serial ? ['--serial', serial] : []), ...(mail ? ['--mail', mail] : [])];
    const link = chosen.length > 0 ? chosen : ['--mqtt', enrolment.mqtt];
    const words = [
      'midge',
      'device',
      '--join',
      enrolment.token,
      ...link,
      ...(profile === 'pi' ? [] : ['--profile', profile]),
    ];
    const command = words.map(shellWord).join(' ');
    if (options.json) printJson({ ...enrolment, command });
    else
      print(
        `This join token admits one device as ${name}, until ${enrolment.expiresAt}:\n\n  ${enrolment.token}\n\nOn the device, run:\n\n  ${command}`,
      );
  });
