import { expect, test } from 'vitest';
import { SignIns } from '../../gateway/core/access/sign-ins.ts';
import { digestOf } from '../../gateway/core/access/tokens.ts';
import { World } from '../support/world.ts';

const [MINUTE, DAY] = [60_000, 86_400_000];

async function holderOf(actions) {
  const world = new World();
  await world.start();
  const gateway = world.gateway.up;
  let now = 0;
  const services = { ...gateway.node.services, time: { now: () => now } };
  const signIns = new SignIns(services, (digest) => gateway.callerWith(digest));
  const token = gateway.tokens.create('wall', actions, { site: 'north' }, undefined);
  return {
    ...{ gateway, signIns, token },
    link: (...terms) => signIns.makeLink(digestOf(token), ...terms),
    trade: (secret) => signIns.open(signIns.identify(secret)),
    pass(milliseconds) {
      now += milliseconds;
    },
  };
}

test("a code allows nothing but to be traded, once, for a session with its token's limits", async () => {
  const { signIns, link, trade } = await holderOf(['read']);
  const code = link();
  const rival = signIns.identify(code);
  expect(rival.actions).toEqual([]);
  expect(signIns.identify(trade(code))).toMatchObject({ name: 'wall', actions: ['read'], labels: { site: 'north' } });
  expect(signIns.identify(code)).toBeUndefined();
  expect(() => signIns.open(rival)).toThrow(/needs read/);
});

test('links and sessions end with their time, and with their token even if its name is used again', async () => {
  const { gateway, signIns, token, link, trade, pass } = await holderOf(['read']);
  const [code, session] = [link(), trade(token)];
  const alive = (...secrets) => secrets.map((secret) => signIns.identify(secret) !== undefined);
  pass(15 * MINUTE);
  expect(alive(code, session)).toEqual([false, true]);
  pass(30 * DAY);
  const later = [link(), trade(token)];
  expect(alive(session, ...later)).toEqual([false, true, true]);
  gateway.tokens.revoke('wall');
  gateway.tokens.create('wall', ['admin'], {}, undefined);
  expect(alive(...later)).toEqual([false, false]);
});

test('a token has a bounded number of sessions, and none unless it may read', async () => {
  const { signIns, token, trade, pass } = await holderOf(['read']);
  const sessions = Array.from({ length: 101 }, () => pass(1) ?? trade(token));
  expect(sessions.filter((session) => signIns.identify(session))).toEqual(sessions.slice(1));
  const deployer = await holderOf(['deploy']);
  expect(() => deployer.trade(deployer.token)).toThrow(/allows deploy, and this needs read/);
});

test('signing out ends that session alone, and any call of its that is waiting', async () => {
  const { signIns, token, trade } = await holderOf(['read']);
  const [ended, other] = [trade(token), trade(token)];
  const waiting = [ended, other].map((session) => signIns.identify(session));
  signIns.close(signIns.identify(ended));
  expect(signIns.identify(ended)).toBeUndefined();
  expect(waiting.map((caller) => caller.hasLapsed())).toEqual([true, false]);
});
