import { defineAgent, topic } from 'midge-agents';

const status = topic({ read: () => ({ position: { lat: 13.3, lon: -87.2 } }) });

/** Can be asked, subscribed to, moved and cloned. */
export default defineAgent({
  state: { total: 0 },
  on: { ...status.on },
  timers: { ...status.timers },
  actions: { add: (ctx) => ++ctx.state.total },
});
