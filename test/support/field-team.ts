import { PALM } from '../../runtime/base/profiles.ts';
import { PacketLink } from './links.ts';
import { sign, World } from './world.ts';

export const FIELDS = {
  place: { type: 'text', label: 'Place', required: true },
  depth: { type: 'number', label: 'Depth', unit: 'm' },
  needs: { type: 'choices', label: 'Needs', choices: { water: 'Water', food: 'Food' } },
  seen: { type: 'datetime', label: 'Seen', past: true },
};

const SUBMIT = `submit(ctx, submission) {
  if (submission.values.place === 'Atlantis') throw new Error('No such place.');
  const id = 'r' + ctx.state.taken.push(submission);
  ctx.send({ performative: 'inform', receivers: [ctx.config.to], replyWith: id, content: submission });
  return id;
}`;

/** An app with one form, `flood`, which it keeps and sends on. */
export const formApp = (version = '1.0.0', fields = FIELDS, manifest = {}) =>
  sign(`state: { taken: [] }, forms: ${JSON.stringify({ flood: { title: 'Flood', fields } })}, ${SUBMIT}`, {
    version,
    grants: ['ui', 'send:*'],
    config: { to: 'ops@gateway' },
    ...manifest,
  });

/** A gateway and a handheld that runs `bundle`, on a virtual clock. */
export async function fieldTeam(bundle = formApp()) {
  const world = new World();
  const palm = world.addDevice('palm', { profile: PALM, zone: 'UTC' });
  const link = new PacketLink(world, palm);
  await world.start();
  await world.install(palm, bundle);
  const ui = () => palm.up.ui;
  return {
    world,
    palm,
    link,
    ui,
    fill(inputs, id = ui().begin('probe', 'flood')) {
      for (const [field, input] of Object.entries(inputs)) ui().enter(id, field, input);
      return id;
    },
    taken: async () => (await world.run(palm.node.host.inspect('probe'))).state.taken,
    async tell(content, inReplyTo) {
      const message = { performative: 'inform', receivers: ['ops@palm'], content, ...(inReplyTo && { inReplyTo }) };
      await world.run(world.gateway.node.operator.send(message));
      await world.pass(1000);
    },
  };
}
