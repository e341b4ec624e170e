import { existsSync } from 'node:fs';
import { Option } from 'commander';
import { addFieldOptions, type FieldFlags, fieldOptionsOf } from '../field/options.ts';
import { collect, duration, gatewayDataOption, portNumber, storeOption } from '../options/common.ts';
import { linkOptions } from '../options/links.ts';
import { type VisitorOptions, visitorsIn, withVisitorOptions } from '../options/visitors.ts';
import type { RunGatewayOptions } from '../running/run-gateway.ts';
import { printUnit, UNIT_OPTION } from '../running/systemd-unit.ts';
import type { GivenSection } from '../settings/section.ts';
import { MAIL_OPTION, readBridge, readMail } from '../settings/sections.ts';
import { logFormatOption, withSettings } from '../settings/settings.ts';
import type { Verb } from './verb.ts';

/** The options that `runGateway` takes as they are typed. */
type PassedOn = Omit<RunGatewayOptions, 'links' | 'field' | 'bridge' | 'visitors' | 'mail' | 'linePort' | 'rootKey'>;

interface Options extends PassedOn, FieldFlags, VisitorOptions {
  readonly trust?: string;
  readonly linePort?: number;
  readonly mail?: GivenSection;
  readonly bridge?: GivenSection;
  readonly printUnit?: true;
}

export const gateway: Verb = (program) => {
  const command = program
    .verb(
      'gateway',
      'run a gateway, with its own MQTT broker unless --mqtt names another',
      'midge gateway --trust fleet.key.pub',
      'midge gateway --field',
      'midge gateway --settings /etc/midge/gateway.json',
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
    .option('--bridge <json-file>', 'other platforms: FIPA, KQML, mail agents or MQTT topics')
    .addOption(
      new Option('--webhook <url>', 'post reports and alerts there, signed; it is remembered').env('MIDGE_WEBHOOK'),
    )
    .option('--no-webhook', 'end the webhook, and drop what it has not delivered')
    .addOption(storeOption())
    .option('--advertise <url>', 'with --store: where the other gateways reach this one (default: its host and port)')
    .addOption(logFormatOption())
    .option('--keep-telemetry <time>', 'for how long samples are kept (default: 30d)', duration)
    .option('--keep-reports <time>', 'erase reports that have not changed for this long (default: never)', duration)
    .option('--keep-inbox <time>', 'erase messages that came this long ago (default: never)', duration)
    .option(...UNIT_OPTION)
    .option('--map <file>', "a PMTiles file for the console's map")
    .option('--tiles <url>', 'or a tile server, such as http://tiles.lan/{z}/{x}/{y}.png')
    .option('--map-credit <text>', 'whose map that is')
    .option('--overlay <file>', 'GeoJSON to draw on the map; may be repeated', collect)
    .option('--json', 'print its addresses as JSON');
  const links = linkOptions(withVisitorOptions(addFieldOptions(command)));

  withSettings(command).action(async (options: Options) => {
    const { trust, data, port } = options;
    const field = fieldOptionsOf(command);
    if (trust === undefined && !field && options.store === undefined && !existsSync(data)) {
      throw (await import('../../gateway/core/identity.ts')).lacksRootKey();
    }
    const bridge = options.bridge === undefined ? undefined : await readBridge(options.bridge);
    const mail = options.mail === undefined ? undefined : await readMail(options.mail, 'gateway');
    if (options.printUnit) return printUnit('gateway', data);
    const { runGateway } = await import('../running/run-gateway.ts');
    const { readPublicKey } = await import('../../runtime/platform/node/public-key.ts');
    await runGateway({
      ...options,
      links,
      field,
      bridge,
      visitors: visitorsIn(options),
      mail,
      linePort: options.linePort ?? (port && (port + 1) % 65_536),
      rootKey: trust === undefined ? undefined : readPublicKey(trust),
    });
  });
};
