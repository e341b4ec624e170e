import { RELEASE } from '../runtime/base/release.ts';
import { remark } from './terminal/output.ts';
import { acl } from './verbs/acl.ts';
import { agent } from './verbs/agent.ts';
import { alerts } from './verbs/alerts.ts';
import { audit } from './verbs/audit.ts';
import { backup } from './verbs/backup.ts';
import { build } from './verbs/build.ts';
import { webConsole } from './verbs/console.ts';
import { demo } from './verbs/demo.ts';
import { deploy } from './verbs/deploy.ts';
import { dev } from './verbs/dev.ts';
import { device } from './verbs/device.ts';
import { enroll } from './verbs/enroll.ts';
import { gateway } from './verbs/gateway.ts';
import { inbox } from './verbs/inbox.ts';
import { io } from './verbs/io.ts';
import { keygen } from './verbs/keygen.ts';
import { label } from './verbs/label.ts';
import { logs } from './verbs/logs.ts';
import { ls } from './verbs/ls.ts';
import { migrate } from './verbs/migrate.ts';
import { create } from './verbs/new.ts';
import { outbox } from './verbs/outbox.ts';
import { passphrase } from './verbs/passphrase.ts';
import { queue } from './verbs/queue.ts';
import { remove } from './verbs/remove.ts';
import { reports } from './verbs/reports.ts';
import { restore } from './verbs/restore.ts';
import { rollout } from './verbs/rollout.ts';
import { run } from './verbs/run.ts';
import { send } from './verbs/send.ts';
import { sim } from './verbs/sim.ts';
import { space } from './verbs/space.ts';
import { telemetry } from './verbs/telemetry.ts';
import { token } from './verbs/token.ts';
import { trust } from './verbs/trust.ts';
import { units } from './verbs/units.ts';
import { MidgeCommand } from './verbs/verb.ts';
import { verify } from './verbs/verify.ts';

const SECTIONS = {
  'Try it:': [demo],
  'Write agents:': [create, dev, keygen, passphrase, build, verify, run, acl],
  'Run nodes:': [gateway, device, sim, backup, restore, migrate],
  'Operate a fleet:': [enroll, label, remove, ls, deploy, rollout, agent, space, send, queue, outbox, inbox, logs],
  'Coordinate the field:': [webConsole, reports, alerts, units],
  'Watch inputs and outputs:': [io, telemetry],
  'Control access:': [trust, token, audit],
};

/** Drops the value from an "unknown option" error, since in `--password=...` it is a secret. */
const withoutStrayValue = (text: string): string => text.replace(/^(error: unknown option '--[\w-]+)=.*'/s, "$1'");

export function createProgram(): MidgeCommand {
  const program = new MidgeCommand('midge')
    .description('Small signed JavaScript agents on constrained devices behind bad links.')
    .version(RELEASE)
    .configureOutput({ outputError: (text) => remark(withoutStrayValue(text).trimEnd()) })
    .addHelpText('after', '\nExample:\n  midge demo');
  for (const [heading, verbs] of Object.entries(SECTIONS)) {
    program.commandsGroup(heading);
    for (const addVerb of verbs) addVerb(program);
  }
  return program;
}
