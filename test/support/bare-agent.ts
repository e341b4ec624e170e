import { KiB, MiB } from '../../runtime/base/units.ts';
import { GuestError } from '../../runtime/engine/faults.ts';
import { GUESTS } from '../../runtime/features/host-features.ts';
import { createEngine } from '../../runtime/platform/node/engine-platform.ts';

export const sharedEngine = createEngine();

/** An agent in the real engine with no host around it. `actions` is source text. */
export async function bareAgent(
  actions,
  { preamble = '', memory = 128 * KiB, engine = sharedEngine, guests = GUESTS, ...rest } = {},
) {
  const code = `${preamble};__midge({ actions: { ${actions} } })`;
  return new BareAgent(engine, await engine.load({ code, memory, guests }, Date.now), rest);
}

export class BareAgent {
  constructor(engine, program, { budget = 2000, staysAwake = true } = {}) {
    Object.assign(this, { engine, program, budget, staysAwake, snapshot: program.fresh });
  }

  /** The action's `result`, or its `fault`. */
  async try(action, args) {
    const [outcome] = await this.tryAll([[action, args]]);
    return outcome;
  }

  async call(action, args) {
    const { result, fault } = await this.try(action, args);
    if (fault) throw fault;
    return result;
  }

  /** Runs `[action, args]` pairs as a queue of mail would be run: as many in a slice as fit. */
  tryAll(calls) {
    return this.play(calls.map(([action, args]) => ['action', 1, action, { content: { args } }]));
  }

  async play(events) {
    const outcomes = [];
    while (outcomes.length < events.length) {
      const [result] = await this.engine.run([this.slice(events.slice(outcomes.length))]);
      if (!result) continue;
      this.snapshot = result.snapshot;
      if (result.state !== undefined) this.state = result.state;
      outcomes.push(...result.done);
      if (result.failed) outcomes.push({ fault: result.failed.fault });
    }
    return outcomes;
  }

  slice(events) {
    const { program, snapshot, budget, staysAwake } = this;
    const next = (done) => events[done.length] && recordingTurn(events[done.length]);
    return { program, snapshot, budget, staysAwake, stateLimit: MiB, next };
  }
}

let lastWait = 0;

function recordingTurn(event) {
  return {
    event,
    calls: [],
    now: Date.now,
    syscall(name, args) {
      if (name === 'done') this.result = args.read(1, 'the result', MiB);
      else if (name === 'fail') this.rejection = args.readThrown(1);
      else {
        const wait = name === 'sleep' ? ++lastWait : undefined;
        this.calls.push({ name, args: [0, 1].map((index) => args.read(index, 'an argument', MiB)), wait });
        return [wait];
      }
    },
    conclude() {
      if (this.rejection) throw new GuestError(this.rejection);
    },
  };
}
