import { defineAgent } from 'midge-agents';

const ballast = [];

export default defineAgent({
  state: { total: 0 },
  actions: {
    add(ctx, { amount, padding }) {
      ctx.state.total += amount;
      return { total: ctx.state.total, padding };
    },
    /** Makes the state or the heap large, for the trials that ask what that costs. */
    grow(ctx, { records, heapBytes }) {
      if (records) ctx.state.records = records;
      if (heapBytes) ballast.push(new Uint8Array(heapBytes).fill(1));
      return { total: 1 };
    },
    /** This built-in never looks at the interrupt handler, so only the meter's trap can stop it. */
    hang: () => Array.prototype.indexOf.call({ length: 2 ** 53 }, 1),
  },
});
