import { defineAgent } from 'midge-agents';

export default defineAgent({
  // Durable: it is saved with every turn, and survives restarts and new versions.
  state: { count: 0 },

  // A request with the content { "action": "add", "args": { "amount": 2 } } comes here.
  actions: {
    add(ctx, { amount = 1 }: { amount?: number }) {
      if (typeof amount !== 'number') throw new Error('amount must be a number.');
      ctx.state.count += amount;
      return ctx.state;
    },
  },

  // Any other message, by its FIPA performative.
  on: {
    'query-ref'(ctx, message) {
      ctx.reply(message, 'inform', ctx.state);
    },
  },
});
