import { expect, test } from 'vitest';
import { refuse } from '../../runtime/base/errors.ts';
import { counter, HostRig } from '../support/host-rig.ts';

/** A toy feature: `ctx.ticket(bytes)` hands out the node's next number, and `redeem` requests go to a hook. */
async function rigWithTickets(options = {}) {
  const issued = [];
  const pending = (_, earlier) => ({ last: earlier?.last ?? issued.length });
  const tickets = {
    name: 'tickets',
    guest: { ctx: { names: ['ticket'], create: ([, , call]) => ({ ticket: call.bind(undefined, 'ticket') }) } },
    open({ host }) {
      host.extend({
        calls: {
          ticket(turn, args) {
            const number = ++turn.local(pending).last;
            turn.effects.add({ bytes: args.read(0, 'bytes', 16), commit: ({ name }) => issued.push([name, number]) });
            return number;
          },
        },
        actions: { redeem: (_, { number }) => (number <= issued.length ? { number } : refuse('no such ticket.')) },
      });
      return {};
    },
  };
  const actions = 'take: (ctx, { bytes }) => ctx.ticket(bytes), spoil(ctx) { ctx.ticket(); throw new Error("no") }';
  const bundle = counter(actions, 'redeem: (ctx, { number }) => "redeemed " + number');
  return { rig: await HostRig.with(bundle, { ...options, features: [tickets] }), issued };
}

test("a feature's state sees the uncommitted turns before it, and a failed turn leaves no effect", async () => {
  const { rig, issued } = await rigWithTickets();
  const threads = ['take', 'take', 'spoil', 'take'].map((action) => rig.ask(action));
  const answers = [];
  for (const thread of threads) answers.push(await rig.answer(thread));
  expect(answers).toMatchObject([1, 2, { code: 'handler-error' }, 3]);
  expect(issued).toEqual([1, 2, 3].map((number) => ['probe', number]));
});

test("an effect's bytes count towards the turn's quota", async () => {
  const { rig, issued } = await rigWithTickets({ profile: { outbox: 4096 } });
  expect(await rig.call('take', { bytes: 4097 })).toMatchObject({ code: 'quota' });
  expect(issued).toEqual([]);
  expect(await rig.call('take', { bytes: 4096 })).toBe(1);
});

test("a feature's action goes to the hook of that name, unless the feature refuses its arguments", async () => {
  const { rig } = await rigWithTickets();
  expect(await rig.call('redeem', { number: 1 })).toEqual({ code: 'not-understood', message: 'no such ticket.' });
  await rig.call('take');
  expect(await rig.call('redeem', { number: 1 })).toBe('redeemed 1');
});
