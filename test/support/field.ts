import { buildAgent } from '../../cli/building/build-agent.ts';
import { gatewayRoutes } from '../../gateway/core/routes/index.ts';
import { PALM } from '../../runtime/base/profiles.ts';
import { newReportId } from '../../runtime/features/reports/checks.ts';
import { OWNER } from '../../runtime/node/api/caller.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import { SerialLink } from './links.ts';
import { ROOT_SECRET, sign, World } from './world.ts';

const OBSERVER = sign(
  'actions: { file: (ctx, reports) => reports.map((report) => ctx.report(report)), send: (ctx, message) => ctx.send(message) }',
  { name: 'observer', grants: ['report', 'send:ops@gateway'] },
);

const builds = new Map();

/** One of the agents that ship with Midge, signed for a `World`. */
export async function shipped(name) {
  if (!builds.has(name)) builds.set(name, await buildAgent(`firmware-bundles/${name}`, ROOT_SECRET, createEngine()));
  return builds.get(name).bytes;
}

/** A gateway, and a handheld on a serial line with an agent that files whatever it is given. */
export class Field {
  world = new World();
  gateway = this.world.gateway;

  constructor(device) {
    this.handheld = this.world.addDevice('handheld', { profile: PALM, ...device });
  }

  static async start(line = {}, device = {}, Link = SerialLink) {
    const field = new Field(device);
    field.link = new Link(field.world, field.handheld, line);
    await field.world.start();
    await field.world.install(field.handheld, OBSERVER);
    return field;
  }

  /** Gives the ids, without waiting for the link. */
  fileOnly(...reports) {
    return this.handheld.call('observer@handheld', 'file', reports);
  }

  async file(...reports) {
    const ids = await this.fileOnly(...reports);
    await this.drain();
    return ids;
  }

  /** Puts reports straight in the gateway's book, as if they had come over a link. Gives their ids. */
  store(reports) {
    return reports.map(({ author = 'observer@handheld', ...report }) => {
      const id = newReportId(this.world.randomBytes);
      const filing = { id, observedAt: this.world.clock.wall(), isTimeGuessed: false, ...report };
      this.gateway.up.reports.file(filing, author);
      return filing.id;
    });
  }

  /** Lets time pass until neither end has anything left to send. */
  async drain() {
    await this.world.until(() => this.handheld.up.channel.outbox.count + this.world.statusOf('handheld').queued === 0);
  }

  /** Calls one of the API's routes, named as in `GET /v1/reports/:number`. */
  api(name, input = {}, caller = OWNER) {
    const { up } = this.gateway;
    const route = gatewayRoutes(up).find(({ method, path }) => `${method} ${path}` === name);
    return this.world.run(up.audit.perform(route, input, caller, new AbortController().signal));
  }

  async reports(query) {
    return (await this.api('GET /v1/reports', query)).reports;
  }
}
