import { defineAgent } from 'midge-agents';

function hop(ctx) {
  const { state } = ctx;
  if (state.left-- === 0) return ctx.reply(state.asker, 'inform', state.cargo.length);
  state.cargo = state.cargo.slice(1) + state.cargo[0];
  ctx.moveTo(ctx.here() === 'gateway' ? 'pi' : 'gateway');
}

/** Goes to and fro with 1 KB of state, which changes on the way, and answers when it has made its hops. */
export default defineAgent({
  state: { cargo: '0123456789abcdef'.repeat(64), left: 0, asker: null },
  on: {
    request(ctx, { sender, replyWith, content }) {
      Object.assign(ctx.state, { left: content, asker: { sender, replyWith } });
      hop(ctx);
    },
  },
  arrive: hop,
  moveFailed: (ctx, failure) => ctx.reply(ctx.state.asker, 'failure', failure),
});
