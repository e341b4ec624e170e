import type { Answer, Continuation, Kernel, Problem, Syscall, TurnEvent } from './abi.ts';
import type { KernelAgent } from './types.ts';

type Host = (name: Syscall, a: unknown, b: unknown, c: unknown) => Answer;
type Handlers = Record<string, (ctx: object, input: unknown, message?: unknown) => unknown>;
type Agent = KernelAgent<object, object, object> & { inputs?: Handlers };

/**
 * Runs inside QuickJS, from its source text, so it may refer to nothing outside itself. Every agent pays heap for
 * every line, and can tamper with all of it: rules belong in the host.
 */
export function prelude(host: Host, register: string): Kernel {
  const waits: Record<number, Continuation> = {};
  let agent: Agent;

  const toError = (problem: Problem): Error => Object.assign(new Error(problem.message), { code: problem.code });

  const call = (name: Syscall, a?: unknown, b?: unknown, c?: unknown): never => {
    const answer = host(name, a, b, c);
    if (answer && 'code' in answer) throw toError(answer);
    return answer?.[0] as never;
  };
  const bound = (name: Syscall): never => call.bind(undefined, name) as never;
  const awaiting = (name: Syscall, a?: unknown, b?: unknown, c?: unknown): Promise<never> => {
    const wait: number = call(name, a, b, c);
    return new Promise((resolve, reject) => {
      waits[wait] = (result, error) => (error ? reject(error) : resolve(result as never));
    });
  };

  // With `state` first, and sealed before the agent sees it: the engine finds the state by its position.
  const ctx = {
    state: {} as unknown,
    self: '',
    config: {},
    send: bound('send'),
    reply: bound('reply'),
    after: bound('after'),
    every: bound('every'),
    at: bound('at'),
    cancel: bound('cancel'),
    isTimeKnown: bound('time'),
    request: awaiting.bind(undefined, 'request'),
    find: (args: unknown, options: unknown) => awaiting('request', 'df@gateway', { action: 'find', args }, options),
  } satisfies Kernel[1];

  const finish = (task: number, result: unknown): void => {
    const promise = result as PromiseLike<unknown> | undefined;
    if (typeof promise?.then !== 'function') call('done', task, result);
    else promise.then(call.bind(undefined, 'done', task), call.bind(undefined, 'fail', task));
  };

  const dispatch = (event: TurnEvent): void => {
    if (event[0] === 'action') {
      const message = event[3] as { content: { args: unknown } };
      const { args } = message.content;
      finish(event[1], (agent.actions as Handlers)[event[2]]?.(ctx, args === undefined ? {} : args, message));
    } else if (event[0] === 'resume') {
      const resume = waits[event[1]];
      delete waits[event[1]];
      resume?.(event[2], event[3] && toError(event[3]));
    } else if (event[0] === 'forget') {
      for (const wait of event[1]) delete waits[wait];
    } else if (event[0] === 'restore') {
      const defaults = agent.state ?? {};
      let state: unknown = event[3] === undefined ? defaults : event[3];
      if (event[4]) {
        if (agent.upgrade) state = agent.upgrade(state as never, { from: event[4] });
        if (state === undefined) throw new Error('upgrade must return the new state.');
        if (state?.constructor === Object) state = { ...defaults, ...state };
      }
      // The defaults may be as large as the state that has taken their place.
      if (state !== defaults) agent = { ...agent, state: undefined };
      ctx.state = state;
      ctx.self = event[1];
      ctx.config = event[2] as never;
    } else {
      finish(event[1], ((event[0] === 'hook' ? agent : agent[event[0]]) as Handlers)[event[2]]?.(ctx, event[3]));
    }
  };

  const formatForLocale: Kernel[6] = (method, subject, other, locales = null, options = null) => {
    const value = method[0] === 'D' ? Number(subject) : subject;
    if (method[0] === 'D' && Number.isNaN(value)) return 'Invalid Date';
    return call('locale', `${value}`, `${other}`, [method, locales, options]);
  };

  Reflect.set(globalThis, register, (definition: Agent) => {
    agent = definition;
    Object.seal(ctx);
    call(
      'define',
      agent && [agent, agent.actions, agent.on, agent.timers, agent.inputs].map((group) => Object.keys(group ?? {})),
      agent,
    );
  });
  return [dispatch, ctx, call, awaiting, waits, finish, formatForLocale];
}
