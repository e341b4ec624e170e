import { defineAgent } from 'midge-agents';

const content = '(read temperature)';

/** Answers each request, and follows each answer with the next request. */
export default defineAgent({
  state: { returns: 0 },
  actions: {
    serve(ctx) {
      const receivers = [ctx.self.replace('@gateway', '@south')];
      ctx.send({ performative: 'request', receivers, content, conversationId: `rally of ${ctx.self}` });
    },
    count: (ctx) => ctx.state.returns,
  },
  on: {
    request(ctx, message) {
      ctx.state.returns++;
      ctx.reply(message, 'inform', message.content);
    },
    inform(ctx, message) {
      ctx.state.returns++;
      ctx.reply(message, 'request', message.content);
    },
  },
});
