import { existsSync } from 'node:fs';
import { Option } from 'commander';
import { MidgeError } from '../../runtime/errors.ts';
import { gatewayDataOption } from '../api-client.ts';
import { linkOptions, MAIL_OPTION, readMailSettings } from '../link-options.ts';
import { formatLog, print, printJson, remark, untilSignalled } from '../terminal.ts';
import { numberFrom, type Verb, verb } from '../verb.ts';

interface Options {
  readonly trust?: string;
  readonly data: string;
  readonly host: string;
  readonly port: number;
  readonly mqttPort: number;
  readonly linePort?: number;
  readonly mail?: string;
  readonly webhook?: string | false;
  readonly json?: true;
}

const portNumber = numberFrom(0, 65_535);

export const gateway: Verb = (program) => {
  const command = verb(
    program,
    'gateway',
    'run a gateway, with its own MQTT broker unless --mqtt names another',
    'midge gateway --trust fleet.key.pub',
    "midge gateway --host 0.0.0.0 --serial '/dev/ttyUSB0?baud=19200' --serial /dev/ttyUSB1",
  )
    .option('--trust <file>', "the public key that signs the fleet's code; needed the first time")
    .addOption(gatewayDataOption('where it keeps its keys, queues and agents'))
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--port <number>', 'for the HTTP API; 0 for any that is free', portNumber, 7400)
    .option('--mqtt-port <number>', 'for its own broker', portNumber, 1883)
    .option(
      '--line-port <number>',
      'for serial lines that come in over TCP (default: the one after --port)',
      portNumber,
    )
    .option(...MAIL_OPTION)
    .addOption(
      new Option('--webhook <url>', 'post reports and alerts there, signed; it is remembered').env('MIDGE_WEBHOOK'),
    )
    .option('--no-webhook', 'end the webhook, and drop what it has not delivered')
    .option('--json', 'print its addresses as JSON');
  const links = linkOptions(command);

  command.action(async (options: Options) => {
    const { trust, data, port } = options;
    if (trust === undefined && !existsSync(data)) {
      throw new MidgeError(
        'bad-input',
        "a new gateway needs the fleet's public key. Run `midge keygen fleet.key`, then add --trust fleet.key.pub.",
      );
    }
    const [{ startGateway }, { readPublicKey }] = await Promise.all([
      import('../../gateway/server.ts'),
      import('../keys.ts'),
    ]);
    const stopping = untilSignalled();
    const server = await startGateway({
      ...options,
      links,
      mail: readMailSettings(options.mail, 'gateway'),
      linePort: options.linePort ?? (port && (port + 1) % 65_536),
      rootKey: trust === undefined ? undefined : readPublicKey(trust),
      onLog: (line) => remark(formatLog(line)),
    });
    const { url, mqtt, line } = server;
    if (options.json) printJson({ url, mqtt, line, data });
    else
      print(
        `The gateway is ready.\n  API     ${url}\n  MQTT    ${mqtt}\n  Lines   ${line}\n  Data    ${data}\nAdd a device with: midge enroll NAME`,
      );
    await stopping;
    await server.close();
  });
};
