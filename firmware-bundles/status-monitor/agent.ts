import { type Context, defineAgent, metresBetween, type Position, topic } from 'midge-agents';
import { checkNames, isReading, type Readings } from './readings.ts';

interface State {
  position?: Position;
  vitals: Record<string, number>;
  /** When either last changed, if the time was known then. */
  at?: number;
}

interface Config {
  /** Whose status this is. */
  readonly subject: string;
  /** Who may subscribe, besides operators and agents on this node: `name@node`, `*@node` or `*`. */
  readonly shareWith: readonly string[];
  /** The input that each reading comes from. */
  readonly inputs: Readonly<Record<string, string>>;
  readonly sampleSeconds: number;
  /** A smaller move is taken for the receiver's jitter. */
  readonly leastMetres: number;
}

type Ctx = Context<State, Config>;

const nodeOf = (address: string): string => address.slice(address.indexOf('@') + 1);
const isInsider = (ctx: Ctx, sender: string): boolean =>
  sender === 'ops@gateway' || nodeOf(sender) === nodeOf(ctx.self);

const mayRead = (ctx: Ctx, sender: string): boolean =>
  isInsider(ctx, sender) || [sender, `*@${nodeOf(sender)}`, '*'].some((who) => ctx.config.shareWith.includes(who));

function statusOf({ state: { position, vitals, at }, config }: Ctx): object {
  return { subject: config.subject || undefined, position, vitals, at };
}

const status = topic<State, Config>({ read: statusOf, allows: mayRead });

function record(ctx: Ctx, readings: Readings): void {
  const { state, config } = ctx;
  const before = JSON.stringify(statusOf(ctx));
  for (const [name, reading] of Object.entries(readings)) {
    if (name !== 'position') {
      if (reading === null) delete state.vitals[name];
      else state.vitals[name] = reading as number;
    } else if (reading === null) state.position = undefined;
    else {
      const { lat, lon } = reading as Position;
      if (!state.position || metresBetween(state.position, { lat, lon }) >= config.leastMetres)
        state.position = { lat, lon };
    }
  }
  if (JSON.stringify(statusOf(ctx)) === before) return;
  state.at = ctx.isTimeKnown() ? Date.now() : undefined;
  status.changed(ctx);
}

/** A sensor that has failed gives no reading, so that an old pulse is never shown as the present one. */
function readInput(ctx: Ctx, name: string, input: string): unknown {
  try {
    const reading = ctx.io.read(input);
    return isReading(name, reading) ? reading : null;
  } catch {
    return null;
  }
}

function sample(ctx: Ctx): void {
  const inputs = Object.entries(ctx.config.inputs);
  record(ctx, Object.fromEntries(inputs.map(([name, input]) => [name, readInput(ctx, name, input)])));
}

export default defineAgent<State, Config>({
  state: { vitals: {} },

  start(ctx) {
    const { subject, shareWith, inputs, sampleSeconds, leastMetres } = ctx.config;
    if (
      typeof subject !== 'string' ||
      subject.length > 100 ||
      !Array.isArray(shareWith) ||
      inputs?.constructor !== Object
    )
      throw new Error('In the config, subject is up to 100 characters, shareWith a list, and inputs an object.');
    if (!(sampleSeconds >= 1 && leastMetres >= 0))
      throw new Error('In the config, sampleSeconds is a number from 1, and leastMetres a number from 0.');
    checkNames(Object.keys(inputs), []);
    if (Object.keys(inputs).length > 0) ctx.every('sample', sampleSeconds * 1000);
    else ctx.cancel('sample');
    sample(ctx);
  },

  timers: { ...status.timers, sample },

  actions: {
    /** For readings that come from another agent, or by hand. */
    update(ctx, readings: Readings, { sender }) {
      if (!isInsider(ctx, sender)) throw new Error('Only operators and agents on this node may give readings.');
      if (readings?.constructor !== Object) throw new Error('Give readings such as { "pulse": 72 }.');
      checkNames(Object.keys(readings), Object.keys(ctx.state.vitals));
      const wrong = Object.keys(readings).find((name) => !isReading(name, readings[name]));
      if (wrong)
        throw new Error(`${wrong} must be ${wrong === 'position' ? '{ lat, lon } in degrees' : 'a number'}, or null.`);
      record(ctx, readings);
      return statusOf(ctx);
    },
  },

  on: {
    ...status.on,
    'query-ref'(ctx, message) {
      if (mayRead(ctx, message.sender)) ctx.reply(message, 'inform', statusOf(ctx));
      else
        ctx.reply(message, 'refuse', { code: 'denied', message: `${ctx.self} does not publish to ${message.sender}.` });
    },
  },
});
