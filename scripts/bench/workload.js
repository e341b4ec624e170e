// The one job that Midge and its peers are all timed on: add to a counter, and reply with the total.

export const requestTo = (receiver, number, padding) => ({
  performative: 'request',
  sender: 'ops@gateway',
  receivers: [receiver],
  content: { action: 'add', args: padding === undefined ? { amount: 1 } : { amount: 1, padding } },
  conversationId: 'bench',
  replyWith: `r${number}`,
});

/** What counter/agent.js does, for an engine that has no host to address the reply. */
export const PLAIN_COUNTER = `
  const state = { total: 0 };
  globalThis.handle = (message) => ({
    performative: 'inform',
    sender: message.receivers[0],
    receivers: [message.sender],
    content: { total: (state.total += message.content.args.amount) },
    conversationId: message.conversationId,
    inReplyTo: message.replyWith,
  });`;

export function checkReply(reply) {
  if (reply.performative !== 'inform' || !(reply.content.total > 0)) {
    throw new Error(`The counter answered ${JSON.stringify(reply)}.`);
  }
}
