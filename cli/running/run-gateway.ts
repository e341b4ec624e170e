import { alertAbout } from '../../gateway/core/devices/trouble-alerts.ts';
import { type GatewayServer, type ServerOptions, startGateway } from '../../gateway/server.ts';
import { GATEWAY, MANAGER } from '../../runtime/acl/address.ts';
import { refuse } from '../../runtime/base/errors.ts';
import { consoleLink } from '../api/console-link.ts';
import { openKeyWarning } from '../field/open-key.ts';
import { formatLog, type LogFormat, print, printJson, remark } from '../terminal/output.ts';
import { dropUnwritableLog, untilSignalled } from '../terminal/signals.ts';

export interface RunGatewayOptions extends Omit<ServerOptions, 'store' | 'onLog'> {
  /** The address of a PostgreSQL database, which other gateways may share. */
  readonly store?: string;
  readonly advertise?: string;
  /** With `field`: the key to sign with. */
  readonly key?: string;
  readonly logFormat: LogFormat;
  readonly json?: true;
}

type Announcement = Pick<GatewayServer, 'url' | 'line'> &
  Partial<Pick<GatewayServer, 'mqtt' | 'bridge' | 'newSignInCode'>>;

const NO_BROKER = 'none while another gateway leads; name one that all can reach with --mqtt';

/** Runs a gateway until a signal. */
export async function runGateway({ store: database, ...given }: RunGatewayOptions): Promise<void> {
  const { data, json, logFormat } = given;
  const options = { ...given, onLog: (line: Parameters<typeof formatLog>[0]) => remark(formatLog(line, logFormat)) };
  const announce = ({ url, mqtt, line, bridge, newSignInCode }: Announcement, more?: object): void =>
    json
      ? printJson({ url, mqtt, line, ...bridge, data, ...more })
      : print(
          `The gateway is ready.\n  Console ${consoleAddress(url, newSignInCode)}\n  API     ${url}\n  MQTT    ${mqtt ?? NO_BROKER}\n  Lines   ${line}\n${linesFor(bridge)}  Data    ${data}\nAdd a device with: midge enroll NAME`,
        );
  const stopping = untilSignalled();
  dropUnwritableLog();

  if (database === undefined) {
    if (options.advertise !== undefined) refuse('--advertise is for gateways that share a --store.');
    const dayOne = options.field && (await import('../field/day-one.ts'));
    const { server, phones } = (await dayOne?.startInTheField(options)) ?? {
      server: await startGateway(options),
    };
    announce(server, { phones });
    if (phones && !json) dayOne?.printCodes(phones);
    const warning = openKeyWarning(data);
    if (warning) {
      remark(`warning: ${warning}`);
      alertAbout(server.gateway.node, GATEWAY, warning);
    }
    await stopping;
    return server.close();
  }
  const { runClusterMember } = await import('../../gateway/cluster/member.ts');
  const stop = new AbortController();
  void stopping.then(() => stop.abort());
  await runClusterMember({
    ...options,
    database,
    signal: stop.signal,
    onReady: announce,
    notice: (text, level = 'warn') => options.onLog({ time: Date.now(), agent: MANAGER, level, text }),
  });
}

/** Output that is not a terminal is likely a log, which must not hold a sign-in code. */
const consoleAddress = (url: string, newCode?: () => string): string =>
  process.stdout.isTTY && newCode ? consoleLink(url, newCode()) : `${url}/ (sign in with \`midge console\`)`;

const linesFor = (bridge: GatewayServer['bridge'] = {}): string =>
  Object.entries(bridge)
    .map(([name, url]) => `  ${name.toUpperCase().padEnd(8)}${url}\n`)
    .join('');
