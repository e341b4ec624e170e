import { mobility } from '../../runtime/features/mobility/feature.ts';
import { sign } from '../support/world.ts';
import { isHeldAt, stateOf } from './rovers.ts';

/* The simulation's agents that copy themselves, and the check that each copy is made once or its parent told once. */

export const BREEDERS = ['breeder@a', 'breeder@gateway'];
const LETTERS = 3;

/** In the turn that makes a copy it writes to it, and may move on. The copy reports what it got, and may end. */
export const BREEDER = sign(
  `state: { asked: {}, news: [], births: 0, got: [] },
   on: {
     inform(ctx, message) {
       const { how, to, timeout, ends, goTo, letter, report } = message.content;
       if (report) return ctx.state.news.push([message.sender, report]);
       if (how) {
         const copy = ctx[how](to, { timeout });
         ctx.state.asked[copy] = { to, ends };
         for (let letter = 1; letter <= ${LETTERS}; letter++)
           ctx.send({ performative: 'inform', receivers: [copy], priority: message.priority, content: { letter, ends } });
         return goTo && ctx.moveTo(goTo);
       }
       if (ctx.state.got.push(letter) < ${LETTERS}) return;
       ctx.reply(message, 'inform', { report: [ctx.state.births, ctx.here(), ctx.state.got].join(' ') });
       if (ends) ctx.dispose();
     },
     failure(ctx, { sender }) { ctx.state.news.push([sender, 'bounced']); },
   },
   arrive(ctx, { reason }) { if (reason !== 'move') ctx.state.births++; },
   moveFailed(ctx, { copy }) { if (copy) ctx.state.news.push([copy, 'failed']); }`,
  { name: 'breeder', grants: ['spawn', 'move'], accept: ['*'], travel: { lifetime: '300d', copies: 6 } },
);

export const breedingOrder = (pick) => ({
  how: pick(['clone', 'spawn']),
  to: pick(['a', 'b', 'gateway']),
  timeout: pick([300, 5000, 600_000]),
  ends: pick([true, false]),
  goTo: pick([false, false, false, 'a', 'b', 'gateway']),
});

export async function auditCopies(world) {
  const faults = [];
  const boxes = [world.gateway, ...world.devices];
  const expected = [];
  for (const parent of BREEDERS) {
    const { asked, news } = await stateOf(world, parent);
    for (const [copy, { to, ends }] of Object.entries(asked)) {
      const heard = news.flatMap(([from, what]) => (from === copy ? [what] : [])).sort();
      const isMade = String(heard) === `1 ${to} 1,2,3`;
      if (!isMade && String(heard) !== `${'bounced,'.repeat(LETTERS)}failed`)
        faults.push(`of ${copy}, which was sent to ${to}, its parent heard [${heard}]`);
      if (isMade && !ends) expected.push(`${copy} on ${to}`);
      else if (boxes.some((box) => isHeldAt(box, copy))) faults.push(`${copy} has ended, and left papers`);
    }
  }
  const alive = boxes.flatMap(({ node: { host, features, services } }) =>
    host
      .list()
      .filter(({ name }) => name.startsWith('breeder-'))
      .map(({ name }) => `${features.use(mobility).records.addressOf(name)} on ${services.node}`),
  );
  if (String(alive.sort()) !== String(expected.sort())) faults.push(`copies: made [${expected}], alive [${alive}]`);
  return faults;
}
