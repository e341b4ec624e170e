import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { writeAgent } from '../support/command.ts';
import { Site } from '../support/site.ts';

const COUNTER = 'state: { count: 0 }, actions: { add: (ctx) => ++ctx.state.count }';
const FAILING = `${COUNTER}, start(ctx) { ctx.every('tick', 5); }, timers: { tick() { throw new Error('bug'); } }`;

async function siteWithPumps(count) {
  const site = new Site();
  await site.gateway();
  const { token } = JSON.parse(
    await site.say('enroll', 'pump', '--uses', `${count}`, '--label', 'site=north', '--json'),
  );
  const sim = site.start('sim', '--join', token, '--count', `${count}`, '--profile', 'pi');
  for (let number = 1; number <= count; number++) await sim.printed(new RegExp(`pump-${number} is connected`));
  const bundle = (version, definition = COUNTER) => {
    writeFileSync(site.path(`${version}.midge`), site.sign(definition, { version }));
    return `${version}.midge`;
  };
  return { site, bundle };
}

test('a pipeline deploys with settings from its environment, and can tell done from failed and from pending', async () => {
  const { site, bundle } = await siteWithPumps(3);
  const token = await site.say('token', 'create', 'ci', '--allow', 'deploy,send', '--label', 'site=north');
  await site.say('enroll', 'spare', '--label', 'site=north');
  const owner = site.options;
  const secrets = {
    MIDGE_GATEWAY: site.addresses.url,
    MIDGE_TOKEN: token,
    MIDGE_KEY: readFileSync(site.path('key'), 'utf8'),
  };
  site.options = { cwd: site.home, env: { HOME: site.path('elsewhere'), ...secrets } };
  const deploy = (what, ...more) => site.run('deploy', what, '--to', 'all', ...more);

  writeAgent(COUNTER, {}, '', site.path('probe'));
  expect(await deploy('probe', '--probation', '20ms', '--wait', '75%')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('3 done, 1 offline'),
  });
  expect((await deploy(bundle('1.1.0'), '--probation', '20ms', '--wait', '100%', '--timeout', '300ms')).code).toBe(2);
  expect(await deploy(bundle('2.0.0', FAILING), '--canary', '1', '--wait', '75%')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/failed: "tick" failed 3 times[\s\S]*is halted in wave 1 of 4: 3 held, 1 failed/),
  });
  expect((await deploy('probe', '--rollback')).stdout).toContain('3 on probation, 1 offline');
  expect((await site.run('send', 'probe@site=north', 'add', '--timeout', '500ms')).stdout).toMatch(
    /pump-3 +done +1\nspare +at-gateway/,
  );
  await site.refuses(/"ci" allows deploy, send, and this needs admin/, 'audit');

  site.options = owner;
  expect(await site.say('ls', 'pump-1')).toMatch(/probe@pump-1 +probe +1\.0\.0/);
  expect(await site.say('agent', 'state', 'probe@pump-1', '--before', 'rollback')).toBe('{"count":0}');
  expect(await site.say('audit')).toMatch(
    /ci +deploy probe 2\.0\.0 .* => rollout 3 halted[\s\S]*ci +roll back probe 1\.0\.0/,
  );
  await site.say('token', 'revoke', 'ci');
  await site.refuses(/expired or revoked/, 'ls', '--gateway', site.addresses.url, '--token', token);
});

test('slips in choosing devices, or in how many to wait for, do no harm and are explained', async () => {
  const { site, bundle } = await siteWithPumps(2);
  const first = bundle('1.0.0');
  expect(await site.run('deploy', first, '--to', 'pump-1', '--to', 'pump-2', '--wait', '95')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/to pump-1,pump-2[\s\S]*--wait 95 needs 95 devices, and at most 2 can/),
  });
  expect((await site.run('agent', 'remove', 'probe', '--to', 'site=south', '--to', 'site=north')).stderr).toContain(
    'two are given',
  );
  await site.refuses(/a day at most/, 'deploy', first, '--to', 'all', '--probation', '2d');
});

test('trust lists and a rollback order are signed with no gateway, under a passphrase', async () => {
  const site = new Site();
  site.options.env.MIDGE_PASSPHRASE = 'plenty of words here';
  await site.say('keygen', 'ci.key', '--passphrase');
  await site.say('keygen', 'next.key');
  for (const version of ['1.0.0', '2.0.0']) {
    await site.say('build', writeAgent(COUNTER, { version }), '--key', 'ci.key', '--out', `${version}.midge`);
  }
  await site.say('trust', 'add', 'ci.key.pub', '--apps', 'probe', '--file', 'fleet.trust');
  await site.refuses(/give its private key/, 'trust', 'rotate', 'root', 'next.key.pub', '--file', 'fleet.trust');
  await site.say('trust', 'rotate', 'root', 'next.key', '--file', 'fleet.trust');
  await site.refuses(/the fleet's root key is/, 'trust', 'revoke', 'ci', '--file', 'fleet.trust');
  await site.refuses(/to leave first/, 'trust', 'rollback', '1.0.0.midge', '2.0.0.midge', '--out', 'back.order');
  await site.say('trust', 'rollback', '2.0.0.midge', '1.0.0.midge', '--key', 'ci.key', '--out', 'back.order');
  writeFileSync(
    site.path('fleet.trust'),
    `\ufeff${readFileSync(site.path('fleet.trust'), 'utf8').replace('\n', '\r').replaceAll('\n', '\r\n')}`,
  );
  await site.say('verify', '1.0.0.midge', '--trust', 'key.pub', '--trust', 'fleet.trust');
  site.options.env.MIDGE_PASSPHRASE = 'some other words';
  await site.refuses(/not the passphrase of ci\.key/, 'build', 'anything', '--key', 'ci.key');

  await site.gateway();
  await site.refuses(/unknown key/, 'deploy', '2.0.0.midge', '--to', 'gateway');
  await site.say('trust', 'push', 'fleet.trust');
  await site.say('deploy', '2.0.0.midge', '--to', 'gateway');
  await site.say('deploy', '1.0.0.midge', '--to', 'gateway', '--order', 'back.order');
  await site.say('trust', 'revoke', 'ci', '--key', 'next.key');
  await expect.poll(() => site.say('ls')).toMatch(/probe@gateway +probe +1\.0\.0 +stopped.*revoked/);
});

test('a key that is given as text is never printed', async () => {
  const site = new Site();
  const body = readFileSync(site.path('key'), 'utf8').split('\n')[1];
  site.options.env.MIDGE_KEY = body;
  expect(await site.run('build', 'anything')).toMatchObject({
    code: 1,
    stderr: expect.not.stringContaining(body.slice(-20)),
  });
});

test('deploying a folder warns of a global that agents lack', async () => {
  const { site } = await siteWithPumps(1);
  const folder = writeAgent('actions: { zone: () => new Intl.DateTimeFormat() }');
  expect(await site.run('deploy', folder, '--to', 'all')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/warning: .*agent\.ts:3: agents have no global "Intl"/),
  });
});

test.each(['a simulated device', 'a device of the fleet'])(
  'midge dev swaps each save into %s, and outlives a mistake',
  async (where) => {
    const { site, bundle } = where.includes('fleet') ? await siteWithPumps(1) : { site: new Site() };
    const folder = writeAgent(
      `state: { starts: 0 }, start: (ctx) => console.log(word, ++ctx.state.starts)`,
      {},
      `import { word } from '../word.ts';`,
      site.path('probe'),
    );
    // As many editors save: a new file, moved over the old.
    const save = (text) => {
      writeFileSync(site.path('word.tmp'), text);
      renameSync(site.path('word.tmp'), site.path('word.ts'));
    };
    save(`export const word = 'first';`);
    const dev = site.start('dev', folder, ...(bundle ? ['--to', 'pump-1'] : []));
    await dev.printed(/probe: first 1/);
    save('export const word = ;');
    await dev.printed(/error: .*word\.ts:1:21/);
    save(`export const word = 'second';`);
    await dev.printed(/probe: second 2/);
    save(`export const word = () => fetch('/');`);
    await dev.printed(/warning: .*word\.ts:1: agents have no global "fetch"\.\n.*is running the new build/);
    expect((await dev.kill('SIGINT')).code).toBe(0);
    if (bundle) await site.say('deploy', bundle('1.0.0'), '--to', 'all');
  },
);
