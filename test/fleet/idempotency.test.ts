import { expect, test } from 'vitest';
import { gatewayRoutes } from '../../gateway/core/routes/index.ts';
import { toBase64 } from '../../runtime/encoding/bytes.ts';
import { OWNER } from '../../runtime/node/api/caller.ts';
import { MINUTE, OperatedFleet, release } from '../support/operated-fleet.ts';
import { DAY } from '../support/world.ts';

const REQUEST = { performative: 'request', content: { action: 'add' } };
const ADD = { message: { ...REQUEST, receivers: ['probe@pi'] }, wait: MINUTE, expires: 10 * MINUTE };
const PROBE = { node: 'pi', name: 'probe' };

async function start() {
  const fleet = await OperatedFleet.of({ pi: '', other: '' });
  await fleet.deploy(release('1.0.0'), 'all', { probation: 0 });
  const begin = (path, input, key = 'first-key', caller = OWNER) => {
    const { up } = fleet.gateway;
    const route = gatewayRoutes(up).find((each) => each.method === 'POST' && each.path === `/v1/${path}`);
    return up.audit.perform(up.node.idempotency.guard(route, key), input, caller, new AbortController().signal);
  };
  const post = (...call) => fleet.run(begin(...call));
  const count = async (name = 'pi') => (await fleet.run(fleet.device(name).node.host.state('probe'))).state.count;
  const restart = async () => {
    await fleet.gateway.reboot();
    await fleet.pass(5000);
  };
  return { fleet, begin, post, count, restart };
}

test('a message that is sent again, at once or after a restart, runs once and gets the first reply', async () => {
  const { fleet, begin, post, count, restart } = await start();
  const [first, second] = await fleet.run(Promise.all([begin('messages', ADD), begin('messages', ADD)]));
  await restart();
  expect(first).toMatchObject({ status: 'delivered', reply: { content: 1 } });
  expect([second, await post('messages', { ...ADD, wait: 0 }), await count()]).toEqual([first, first, 1]);
  expect((await fleet.get('audit')).filter(({ action }) => action === 'send').length).toBe(1);
});

test('wherever the gateway crashes in a call, its retry leaves it run once and answered', async () => {
  const { fleet, begin, post, count, restart } = await start();
  for (let round = 1; round <= 24; round++) {
    void begin('messages', ADD, `crash-key-${round}`);
    await fleet.pass(round * 0.7 - 0.7);
    await (round % 2 ? restart() : fleet.gateway.reboot());
    expect([(await post('messages', ADD, `crash-key-${round}`)).reply.content, await count()]).toEqual([round, round]);
  }
});

test('a key outlasts a clock that is put forward', async () => {
  const { fleet, post, count } = await start();
  const first = await post('messages', ADD);
  fleet.gateway.clockError = 40 * DAY;
  expect([await post('messages', ADD), await count()]).toEqual([first, 1]);
});

test('a repeat gets the first reply, though another has come after a restart', async () => {
  const { fleet, post, restart } = await start();
  const first = await post('messages', ADD);
  await restart();
  await fleet.device('pi').ask('ops@gateway', 'later', {}, { performative: 'inform', inReplyTo: first.id }, 1000);
  expect(await post('messages', ADD)).toEqual(first);
});

test('a stop that is repeated does not undo a later start', async () => {
  const { fleet, post, restart } = await start();
  await fleet.cut('pi');
  const { id } = await post('nodes/:node/agents/:name/stop', { ...PROBE, wait: 0 });
  await restart();
  await fleet.mend('pi');
  await post('nodes/:node/agents/:name/start', PROBE, 'second-key');
  expect(await post('nodes/:node/agents/:name/stop', PROBE)).toMatchObject({ id, result: { phase: 'stopped' } });
  expect(fleet.device('pi').node.host.status('probe').phase).toBe('started');
});

test('a broadcast that is repeated collects the replies that were missing', async () => {
  const { fleet, post, count } = await start();
  const broadcast = async () =>
    (await post('broadcasts', { message: REQUEST, agent: 'probe', to: 'all', wait: 1000 })).map(
      ({ status, reply }) => reply?.content ?? status,
    );
  await fleet.cut('other');
  expect(await broadcast()).toEqual([1, 'at-gateway']);
  await fleet.mend('other');
  expect([await broadcast(), await count(), await count('other')]).toEqual([[1, 1], 1, 1]);
});

test('any other call gets its first result, and a secret is not kept on disk for that', async () => {
  const { fleet, post, restart } = await start();
  const deploy = () => post('rollouts', { bundle: toBase64(release('1.1.0')), to: 'pi' });
  const makeToken = () => post('tokens', { name: 'ci', actions: ['read'] }, 'token-key');
  const [rollout, token] = [await deploy(), await makeToken()];
  expect(await makeToken()).toEqual(token);
  await restart();
  expect([await deploy(), (await fleet.get('rollouts')).length]).toEqual([rollout, 2]);
  await expect(makeToken()).rejects.toThrow('has been made already');
});

test('a key belongs to one caller and one call, for a day, and a refused call does not use it up', async () => {
  const { fleet, post, count } = await start();
  const huge = { message: { ...ADD.message, content: 'x'.repeat(2 ** 21) } };
  await expect(post('messages', huge)).rejects.toMatchObject({ code: 'too-large' });
  await expect(post('messages', ADD, 'short')).rejects.toMatchObject({ code: 'bad-input' });
  await post('messages', ADD);
  await expect(post('messages', { ...ADD, expires: 1000 })).rejects.toMatchObject({ code: 'conflict' });
  await post('messages', ADD, 'first-key', { ...OWNER, name: 'somebody-else' });
  expect(await count()).toBe(2);
  await fleet.pass(DAY);
  await post('messages', { ...ADD, wait: 0 }, 'later-key');
  expect((await fleet.gateway.disk.range('gateway', 'call', '', 100)).map(([key]) => key)).toEqual([
    'call/owner/later-key',
  ]);
});
