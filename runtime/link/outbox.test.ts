import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pack } from '../acl/cbor-form.ts';
import { Journal } from '../store/journal.ts';
import { MemoryStore } from '../store/memory-store.ts';
import { Outbox } from './outbox.ts';

const NORMAL = 1;
const clock = { soon: (run) => void setImmediate().then(run) };
const step = fc.tuple(fc.constantFrom('add', 'add', 'add', 'commit', 'acknowledge', 'withdraw', 'reboot'), fc.nat(9));

async function boot(store, run) {
  const journal = await Journal.open(store, 'node', clock);
  const outbox = new Outbox(journal, 'peer', run);
  await outbox.restore();
  return { journal, outbox };
}

test('messages that share a row on disk are acknowledged, withdrawn and restored one by one', async () => {
  const property = async (steps) => {
    const store = new MemoryStore();
    let { journal, outbox } = await boot(store, 0);
    const waiting = [];
    for (const [id, [action, amount]] of [...steps, ['reboot']].entries()) {
      if (action === 'add') {
        const content = { id, padding: new Uint8Array(amount ** 3 * 30) };
        outbox.add(pack({ performative: 'inform', sender: 'a@node', receivers: ['b@peer'], content }));
        waiting.push(id);
      } else if (action === 'withdraw' && waiting[amount] !== undefined) {
        outbox.withdraw(({ message }) => message.content.id === waiting[amount]);
        waiting[amount] = undefined;
      } else await journal.committed();
      if (action === 'acknowledge') outbox.acknowledge(NORMAL, outbox.first(NORMAL) + waiting.splice(0, amount).length);
      if (action === 'reboot') ({ journal, outbox } = await boot(store, id + 1));
    }
    const first = outbox.first(NORMAL);
    expect(outbox.count).toBe(waiting.length);
    expect(waiting.map((_, index) => outbox.at(NORMAL, first + index).parcel?.message.content.id)).toEqual(waiting);
    outbox.acknowledge(NORMAL, first + waiting.length);
    await journal.committed();
    expect([outbox.bytes, await store.range('node', 'outbox/', '', 10)]).toEqual([0, []]);
  };
  await fc.assert(fc.asyncProperty(fc.array(step, { maxLength: 60, size: 'max' }), property), { seed: 1 });
});
