import { setImmediate as settle } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { Message } from '../../runtime/acl/message.ts';
import { DEVICE_PROFILES } from '../../runtime/base/profiles.ts';
import { VirtualClock } from '../../runtime/base/virtual-clock.ts';
import { bundleIdOf } from '../../runtime/bundle/bundle.ts';
import { publicKeyOf } from '../../runtime/bundle/cose.ts';
import { traceMapper } from '../../runtime/bundle/source-map.ts';
import { trusting } from '../../runtime/bundle/trust-list.ts';
import { toJson } from '../../runtime/encoding/json.ts';
import { formatPath, isObject, MAX_DEPTH, type Value, type ValueObject } from '../../runtime/encoding/value.ts';
import type { Engine } from '../../runtime/engine/engine.ts';
import { soloFeatures } from '../../runtime/features/host-features.ts';
import { type FakeCalls, FakeDrivers } from '../../runtime/features/io/fake-drivers.ts';
import type { Machine } from '../../runtime/node/machine.ts';
import { Solo } from '../../runtime/node/solo.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';
import { randomBytes } from '../../runtime/platform/node/system.ts';
import { MemoryStore } from '../../runtime/store/memory-store.ts';
import { type Build, buildAgent } from '../building/build-agent.ts';
import { orShipped } from '../building/shipped.ts';

export interface TestOptions {
  /** Overrides for `config` in agent.json. */
  readonly config?: ValueObject;
  /** The first samples of the fake inputs. */
  readonly inputs?: Record<string, Value>;
  /** The first values of the fake outputs. Those named here are in `ctx.io.names` from the start. */
  readonly outputs?: Record<string, Value>;
  /** What stands in for each `ctx.io.call`. */
  readonly calls?: FakeCalls;
  /** Whose limits apply. The default is `pi`. */
  readonly profile?: keyof typeof DEVICE_PROFILES;
  /** Where the virtual clock starts. The default is 2030-01-01T00:00:00Z. */
  readonly now?: Date;
}

/** A message for the agent. By default it is from an operator. */
export type TestMessage = Pick<Message, 'performative'> & Partial<Message<unknown>>;

/** An action was answered with `failure`, `refuse` or `not-understood`. */
export class ActionError extends Error {
  override name = 'ActionError';
  /** Such as `handler-error`, `timeout` or `denied`. */
  readonly code: string;

  constructor({ performative, content }: Message) {
    const details = isObject(content) ? content : {};
    super(String(details.message ?? performative));
    this.code = String(details.code ?? performative);
  }
}

/** Rejects what JSON would change in silence, such as a `Map` into `{}` or `NaN` into `null`. */
function checkIsData<T>(value: T, path: readonly string[] = []): T {
  const isContainer =
    Array.isArray(value) || (isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value)));
  const isPlain = value === undefined || value === null || value instanceof Uint8Array || Number.isFinite(value);
  if (isContainer && path.length <= MAX_DEPTH)
    for (const [key, item] of Object.entries(value)) checkIsData(item, [...path, key]);
  else if (!isPlain && typeof value !== 'string' && typeof value !== 'boolean') {
    throw new TypeError(`${formatPath('message', path)} is not a JSON value or a Uint8Array.`);
  }
  return value;
}

const LONGEST_CALL = 3_600_000;
let sharedEngine: Engine | undefined;

/** Builds the agent in a folder and starts it in the real engine, under its real limits. Nothing needs closing. */
export async function testAgent(folder: string | URL, options: TestOptions = {}): Promise<TestAgent> {
  const agent = new TestAgent(options);
  await agent.upgrade(folder);
  return agent;
}

/** One agent on a node of its own, where time passes only when the test says so. */
class TestAgent {
  /** Every message that the agent has sent, replies included. */
  readonly sent: Message[] = [];
  readonly logs: string[] = [];
  /** What `ctx.io.read` gives. Assigning to it is an input event; reading a name that is not here throws. */
  readonly inputs: Record<string, Value | undefined>;
  /** The last value of each committed `ctx.io.write`. */
  readonly outputs: Record<string, Value>;

  readonly #drivers: FakeDrivers;
  readonly #clock: VirtualClock;
  readonly #machine: Machine;
  readonly #key = randomBytes(32);
  readonly #traceMappers = new Map<string, (text: string) => string>();
  #build!: Build;
  #solo!: Solo;
  #calls = 0;

  constructor(private readonly options: TestOptions) {
    sharedEngine ??= createEngine();
    const engine = sharedEngine;
    this.#drivers = new FakeDrivers({ ...options.inputs }, undefined, options.calls, options.outputs);
    this.inputs = this.#drivers.inputs;
    this.outputs = this.#drivers.outputs;
    this.#clock = new VirtualClock(options.now?.getTime() ?? Date.UTC(2030, 0), async () => {
      do await settle();
      while (await engine.wasRebuilding());
    });
    this.#machine = { clock: this.#clock, store: new MemoryStore(), engine, randomBytes };
  }

  /** Calls an action and gives its result, letting time pass if the action waits. Rejects with an `ActionError`. */
  async call<Result = unknown>(action: string, args?: unknown): Promise<Result> {
    const replyWith = `call-${++this.#calls}`;
    const first = this.sent.length;
    const answer = (): Message | undefined =>
      this.sent.slice(first).find(({ inReplyTo, performative }) => inReplyTo === replyWith && performative !== 'agree');
    await this.send({ performative: 'request', content: { action, args }, replyWith });
    await this.#clock.advance(LONGEST_CALL, () => answer() !== undefined);
    const reply = answer();
    if (!reply) throw new Error(`${action} did not answer within an hour of virtual time.`);
    if (reply.performative !== 'inform') throw new ActionError(reply);
    return reply.content as Result;
  }

  /** Delivers a message, and gives those that the agent sent before it ran out of things to do. */
  send(message: TestMessage): Promise<Message[]> {
    this.#solo.receive(JSON.parse(JSON.stringify(toJson(checkIsData(message)))));
    return this.advance(0);
  }

  /** Lets time pass, and gives the messages that the agent sent meanwhile. */
  async advance(milliseconds: number): Promise<Message[]> {
    const first = this.sent.length;
    await this.#clock.advance(milliseconds);
    return this.sent.slice(first);
  }

  async state<State = unknown>(): Promise<State> {
    return (await this.#clock.until(this.#solo.host.inspect(this.#solo.name))).state as State;
  }

  /** Shuts the node down and starts it again, `downtime` milliseconds later. Only what is durable survives. */
  async restart(downtime = 0): Promise<void> {
    await this.#clock.until(this.#solo.close());
    await this.#clock.advance(downtime);
    await this.#open(this.#build);
  }

  /** Swaps in the version in another folder. If that fails to start, this rejects and the old one goes on. */
  async upgrade(folder: string | URL): Promise<void> {
    const path = folder instanceof URL ? fileURLToPath(folder) : orShipped(folder);
    const build = await buildAgent(path, this.#key, this.#machine.engine);
    this.#traceMappers.set(bundleIdOf(build.bytes), traceMapper(build.sourceMap));
    if (this.#solo) await this.#clock.until(this.#solo.host.install(build.bytes));
    else await this.#open(build);
    this.#build = build;
    await this.advance(0);
  }

  async #open(build: Build): Promise<void> {
    const opening = Solo.open(this.#machine, {
      bundle: build.bytes,
      trust: trusting(publicKeyOf(this.#key)),
      profile: DEVICE_PROFILES[this.options.profile ?? 'pi'],
      config: this.options.config,
      features: soloFeatures({ drivers: this.#drivers }),
      onMessage: (message) => this.sent.push(message),
      onLog: ({ bundle, text }) => this.logs.push(this.#traceMappers.get(bundle)?.(text) ?? text),
      onTrouble: () => undefined,
    });
    this.#solo = await this.#clock.until(opening);
    await this.advance(0);
  }
}

export type { TestAgent };
