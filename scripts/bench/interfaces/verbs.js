import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { MIDGE, midge } from '../deploy/project.js';
import { scratchFolder } from '../measuring.js';
import { startProgram } from '../processes.js';
import { haltedRollout, queuedMessage, reportFile } from './fleets.js';

export const UNTIMED_VERBS = {
  'midge demo': 'It is a tour, paced for a reader.',
  'midge migrate': 'It needs PostgreSQL, and is a backup and a restore, which are timed.',
};

/** As `--help` lists them. */
export async function allVerbs(path = []) {
  const { stdout } = await midge(...path, '--help');
  if (!stdout.split('\n')[0].includes('[command]')) return [['midge', ...path].join(' ')];
  const listed = stdout.slice(0, stdout.search(/^Examples?:/m)).matchAll(/^ {2}(?!help\b)([a-z][\w-]*)/gm);
  const verbs = [];
  for (const [, verb] of listed) verbs.push(...(await allVerbs([...path, verb])));
  return verbs;
}

/** Runs verbs as a user would, in a folder of their own: from spawning the process until it has ended well. */
function shellOf(fleet, stopwatch) {
  const cwd = scratchFolder();
  const options = { cwd, env: { PATH: process.env.PATH, HOME: cwd, MIDGE_KEY: join(fleet.folder, 'fleet.key') } };
  const run = (verb, args = [], { input = '', variant, env } = {}) =>
    stopwatch.time(`midge ${verb}`, variant, async () => {
      const running = promisify(execFile)(process.execPath, [MIDGE, ...verb.split(' '), ...args], {
        ...options,
        env: { ...options.env, ...env },
        maxBuffer: 1e9,
      });
      running.child.stdin.end(input);
      return (await running).stdout;
    });
  return {
    cwd,
    run,
    /** For a verb that calls the gateway. */
    ask: (verb, ...args) => run(verb, [...args, '--data', fleet.data]),
    /** For one that does not end: until it prints that it is ready. */
    async start(verb, args, ready, meanwhile) {
      const program = await stopwatch.time(`midge ${verb}`, 'until ready', async () => {
        const program = startProgram([MIDGE, verb, ...args], options);
        return program.printed(ready).then(() => program);
      });
      await meanwhile?.();
      await program.stop();
    },
  };
}

/** Those that use no gateway. */
export async function tourLocalVerbs(fleet, stopwatch) {
  const { cwd, run, start } = shellOf(fleet, stopwatch);
  const input = '{"performative":"request","sender":"a@b","receivers":["c@d"],"content":{"action":"add"}}\n';
  await run('--help');
  await run('new', ['counter']);
  await run('keygen', ['own.key']);
  const build = (out) => run('build', ['counter', '--key', 'own.key', '--out', out]);
  await build('old.midge');
  const manifest = join(cwd, 'counter/agent.json');
  writeFileSync(manifest, JSON.stringify({ ...JSON.parse(readFileSync(manifest)), version: '9.0.0' }));
  await build('new.midge');
  await run('verify', ['new.midge', '--trust', 'own.key.pub']);
  await run('run', ['new.midge', '--trust', 'own.key.pub'], {
    input: '{"performative":"request","content":{"action":"add"}}\n',
  });
  await run('acl', ['--from', 'json', '--to', 'fipa-string'], { input });
  await run('trust rollback', ['new.midge', 'old.midge', '--key', 'own.key', '--out', 'back.order']);
  await run('passphrase', ['own.key'], { env: { MIDGE_NEW_PASSPHRASE: 'a long enough passphrase' } });
  await run('io check', [join(fleet.folder, 'io.json')]);
  await run('io set', ['level', 'true', '--data', join(fleet.folder, 'pi-1')]);
  await start('dev', ['counter'], /is running the new build/);
}

/** Runs every other verb, and leaves the fleet ready for another round. */
export async function tourFleetVerbs(fleet, stopwatch, round) {
  const shell = shellOf(fleet, stopwatch);
  for (const tour of [devices, agents, field, access]) await tour(shell, fleet, round);
  if (round > 0) return;
  await shell.ask('backup', 'fleet.backup');
  await shell.run('restore', ['fleet.backup', '--data', 'restored']);
  await shell.start('gateway', ['--data', 'restored', '--port', '0', '--mqtt-port', '0'], /is ready/, async () => {
    await shell.run('restore', ['--data', 'restored'], { variant: 'what waits' });
    await shell.run('restore', ['--confirm', '--data', 'restored'], { variant: 'confirming' });
  });
}

async function devices({ ask, run, start }, fleet, round) {
  await ask('ls');
  await run('ls', ['site=site-1', '--data', fleet.data], { variant: 'one site' });
  const { token, mqtt } = JSON.parse(await ask('enroll', 'spare', '--json'));
  await start(
    'device',
    ['--join', token, '--mqtt', mqtt, '--config', join(fleet.folder, 'io.json'), '--data', 'spare'],
    /is connected/,
  );
  await run('io safe', ['--data', 'spare']);
  await ask('label', 'spare', 'site=north');
  await ask('remove', 'spare');
  const number = await queuedMessage(fleet);
  await ask('queue list', 'unit-0');
  await ask('queue cancel', 'unit-0', 'urgent', `${number}`);
  await start('sim', [`sim-${round}`, '--no-screen', '--gateway', fleet.url, '--token', fleet.token], /is connected/);
}

async function agents({ ask }, fleet, round) {
  const [bundle, address] = [join(fleet.folder, 'counter.midge'), 'rover@pi-1'];
  await ask('deploy', bundle, '--as', 'guest', '--to', 'pi-2', '--probation', '0s');
  await ask('agent remove', 'guest@pi-2');
  const { id } = await fleet.post('rollouts', {
    bundle: fleet.bundle,
    name: `verb-${round}`,
    to: 'kind=unit',
    canary: '1',
  });
  await ask('rollout skip', `${id}`, '--wave', '1');
  for (const verb of ['pause', 'resume', 'status', 'abort']) await ask(`rollout ${verb}`, `${id}`);
  await ask('rollout accept', `${await haltedRollout(fleet)}`, '--failures', '1');
  await ask('send', address, 'add');
  for (const verb of ['stop', 'start', 'inspect', 'state']) await ask(`agent ${verb}`, address);
  for (const verb of ['clone', 'move']) await ask(`agent ${verb}`, address, 'pi-2');
  for (const verb of ['recall', 'route']) await ask(`agent ${verb}`, address);
  await ask('space put', 'pi-1', 'road', '"closed"');
  for (const verb of ['ls', 'get', 'take']) await ask(`space ${verb}`, 'pi-1', 'road');
  for (const verb of ['logs', 'io list']) await ask(verb, 'pi-1');
  for (const verb of ['rollout list', 'agent travellers', 'outbox', 'inbox']) await ask(verb);
  for (const verb of ['subscribe', 'track', 'cancel', 'forget']) await ask(`units ${verb}`, address);
}

async function field({ ask, cwd }, fleet, round) {
  const number = `${round + 20}`;
  await ask('reports list', '--newest', '--limit', '100');
  await ask('reports export', 'csv', '--kind', 'flood');
  await ask('reports file', 'flood', '--severity', 'high');
  for (const verb of ['show', 'ack']) await ask(`reports ${verb}`, number);
  await ask('reports reply', number, 'A boat is on its way');
  await ask('reports notice', 'Leave the east bank by 18:00');
  writeFileSync(join(cwd, 'saved.json'), reportFile(2 * round + 1));
  await ask('reports import', 'saved.json');
  const [alert] = await (await fleet.get('alerts')).json();
  for (const verb of ['alerts ack', 'alerts reopen']) await ask(verb, `${alert.number}`);
  await ask('alerts acknowledged');
  for (const verb of ['reports count', 'reports webhook', 'alerts list', 'units list', 'telemetry list'])
    await ask(verb);
  await ask('telemetry show', 'unit-0', 'level', '--points', '24');
  await ask('telemetry export', 'unit-0', 'level');
}

async function access({ ask, cwd }, _, round) {
  const [first, second] = [`ci-${round}`, `next-${round}`];
  for (const name of [first, second]) await midge('keygen', join(cwd, name));
  await ask('trust add', `${first}.pub`, '--name', first, '--apps', 'pump');
  await ask('trust rotate', first, `${second}.pub`);
  await ask('trust revoke', `${second}.pub`);
  for (const verb of ['pull', 'push']) await ask(`trust ${verb}`, 'fleet.trust');
  await ask('token create', 'ci', '--allow', 'read');
  for (const verb of ['trust list', 'token list', 'audit', 'console']) await ask(verb);
  await ask('token revoke', 'ci');
}
