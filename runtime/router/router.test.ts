import { describe, expect, test } from 'vitest';
import { type Parcel, pack } from '../acl/cbor-form.ts';
import type { Message } from '../acl/message.ts';
import { type Endpoint, Router } from './router.ts';

const from = (sender: string, receivers: string[], fields: Partial<Message> = {}): Parcel =>
  pack({ performative: 'inform', sender, receivers, ...fields });

/** A router that logs what each endpoint gets, as `ENDPOINT <- RECEIVERS`. */
function routerOf(node: string) {
  const router = new Router(node);
  const log: string[] = [];
  const messages: Message[] = [];
  const endpoint =
    (name: string): Endpoint =>
    ({ message }) => {
      log.push(`${name} <- ${message.receivers.join(' ')}`);
      messages.push(message);
    };
  router.agents = { deliver: (name, parcel) => endpoint(name)(parcel) };
  router.services.set('node', endpoint('manager'));
  if (node !== 'gateway') router.uplink = { send: endpoint('uplink'), backlog: () => 7 };
  else for (const device of ['a', 'b']) router.nodes.set(device, endpoint(`queue ${device}`));
  return { router, log, messages, endpoint };
}

describe('a device', () => {
  test('gives each local receiver a message once, and then the uplink once', () => {
    const { router, log } = routerOf('a');
    router.send(from('me@a', ['x@b', 'x@a', 'x@a', 'y@c']));
    expect(log).toEqual(['x <- x@b x@a x@a y@c', 'uplink <- x@b x@a x@a y@c']);
  });

  test('keeps a local message off the uplink', () => {
    const { router, log } = routerOf('a');
    router.send(from('me@a', ['x@a', 'node@a']));
    expect(log).toEqual(['x <- x@a node@a', 'manager <- x@a node@a']);
  });

  test('passes on nothing that it receives', () => {
    const { router, log } = routerOf('a');
    router.receive(from('me@c', ['x@a', 'x@b']), 'gateway');
    router.receive(from('me@c', ['x@b']), 'gateway');
    expect(log).toEqual(['x <- x@a x@b']);
  });

  test('has the backlog of its uplink, and a gateway has none', () => {
    expect([routerOf('a').router.backlog(), routerOf('gateway').router.backlog()]).toEqual([7, 0]);
  });
});

describe('a gateway', () => {
  test('queues a message once for each node, but not for the one that it came from', () => {
    const { router, log } = routerOf('gateway');
    router.receive(from('me@a', ['x@a', 'x@b', 'y@b', 'x@gateway']), 'a');
    expect(log.map((line) => line.split(' <- ')[0])).toEqual(['x', 'queue b']);
  });

  test('returns a message to a device that names one of its own agents alone', () => {
    const { router, log } = routerOf('gateway');
    router.receive(from('me@a', ['x@a']), 'a');
    expect(log).toEqual(['queue a <- x@a']);
  });

  test('answers for each receiver on an unknown node with a failure', () => {
    const { router, log, messages } = routerOf('gateway');
    router.receive(from('me@a', ['x@nowhere', 'y@nowhere']), 'a');
    expect(log).toEqual(['queue a <- me@a', 'queue a <- me@a']);
    const content = { code: 'not-found', message: 'there is no device "nowhere".' };
    expect(messages).toMatchObject([
      { performative: 'failure', sender: 'x@nowhere', content },
      { performative: 'failure', sender: 'y@nowhere', content },
    ]);
  });

  test('does not answer a failure with another', () => {
    const { router, log } = routerOf('gateway');
    router.undeliverable.on((_, receiver) => log.push(`undeliverable to ${receiver}`));
    router.send(from('me@gateway', ['x@nowhere'], { performative: 'failure' }));
    expect(log).toEqual(['undeliverable to x@nowhere']);
  });
});

describe('handlers', () => {
  test('run in order before their service, until one takes the message', () => {
    const { router, log } = routerOf('a');
    for (const name of ['first', 'second'])
      router.addHandler('node', ({ message }) => log.push(name) > 0 && message.content === name);
    router.send(from('me@a', ['node@a'], { content: 'first' }));
    router.send(from('me@a', ['node@a']));
    expect(log).toEqual(['first', 'first', 'second', 'manager <- node@a']);
  });

  test('for control messages get only what the manager at the other end says unasked to this one', () => {
    const { router, log } = routerOf('gateway');
    router.addControlHandler((_, node) => log.push(`control from ${node}`) > 0);
    router.routed.on(() => log.push('routed'));
    router.receive(from('node@a', ['node@gateway']), 'a');
    expect(log.splice(0)).toEqual(['control from a']);
    router.receive(from('node@a', ['node@gateway'], { inReplyTo: '1' }), 'a');
    router.receive(from('node@b', ['node@gateway']), 'a');
    router.receive(from('me@a', ['node@gateway']), 'a');
    router.receive(from('node@a', ['x@gateway']), 'a');
    expect(log).not.toContain('control from a');
  });
});

describe('a resolver', () => {
  test('gets its receiver a copy of its own, ahead of the others', () => {
    const { router, log, endpoint } = routerOf('a');
    router.addResolver('send', (address) => (address === 'visitor@b' ? endpoint('visitor') : undefined));
    router.addResolver('send', (address) => (address === 'visitor@b' ? endpoint('too late') : undefined));
    router.send(from('me@a', ['x@a', 'visitor@b', 'visitor@b']));
    expect(log).toEqual(['visitor <- visitor@b', 'x <- x@a']);
  });

  test('is asked only in its own phase', () => {
    const { router, log, endpoint } = routerOf('a');
    router.addResolver('deliver', () => endpoint('held'));
    router.send(from('me@a', ['x@a']));
    router.receive(from('me@b', ['x@a']), 'gateway');
    expect(log).toEqual(['x <- x@a', 'held <- x@a']);
  });

  test('does not make a gateway return the rest to the node that has seen to it', () => {
    const { router, log, endpoint } = routerOf('gateway');
    router.addResolver('forward', (address) => (address === 'rover@b' ? endpoint('rover') : undefined));
    router.receive(from('me@a', ['x@a', 'rover@b']), 'a');
    expect(log).toEqual(['rover <- rover@b']);
  });
});

test('a watcher hears how far each message has got', () => {
  const { router, endpoint } = routerOf('gateway');
  const heard: string[] = [];
  router.routed.on((_, progress) => heard.push(progress));
  router.addResolver('forward', (address) => (address === 'rover@b' ? endpoint('rover') : undefined));
  const progressOf = (route: () => void): string[] => {
    route();
    return heard.splice(0);
  };
  expect(progressOf(() => router.send(from('me@gateway', ['x@gateway'])))).toEqual(['here']);
  expect(progressOf(() => router.send(from('me@gateway', ['x@a'])))).toEqual(['here', 'leaving']);
  expect(progressOf(() => router.receive(from('me@a', ['x@b']), 'a'))).toEqual(['here']);
  expect(progressOf(() => router.receive(from('me@a', ['rover@b']), 'a'))).toEqual(['redirected']);
});
