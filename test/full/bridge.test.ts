import { readFileSync } from 'node:fs';
import { connect } from 'node:tls';
import PostalMime from 'postal-mime';
import { expect, test } from 'vitest';
import { readXml } from '../../runtime/fipa/xml-form.ts';
import { PASSWORD, startMailServers } from '../support/mail-servers.ts';
import { Arrivals, BridgedSite, post } from '../support/peers.ts';
import { certificate } from '../support/programs.ts';
import { freePort } from '../support/site.ts';

const COUNTER = `state: { count: 0 }, actions: { add: (ctx) => ++ctx.state.count }`;

test('a mail agent that proves itself is answered, once, and no other mail is', async () => {
  const [site, servers, answers] = [new BridgedSite(), await startMailServers(), new Arrivals()];
  servers.route = async (to, raw) => answers.all.push([to, readXml((await PostalMime.parse(raw)).text)]);
  const server = (scheme) =>
    `${scheme}://agents%40example.org:${PASSWORD}@127.0.0.1:${servers.ports[scheme]}?ca=${servers.cert}`;
  const secret = 'long-enough-to-be-a-secret';
  const senders = { field: { address: 'Field@example.org', secret } };
  const gateway = await site.bridge({
    mail: { address: 'agents@example.org', smtp: server('smtp'), imap: server('imap'), senders },
  });
  await site.deploy('gateway', site.sign(COUNTER, { accept: ['field@mail'] }));

  const xml = `<fipa-message act="request">\r
<receiver><agent-identifier><name id="probe@gateway"/></agent-identifier></receiver>\r
<language>json</language><content>{"action":"add"}</content></fipa-message>`;
  const mail = (id, { from = 'field@example.org', header = 'X-None: 1', proof = secret, body = xml } = {}) =>
    servers.deliver(
      'agents@example.org',
      `From: ${from}\r\nSubject: ${id}\r\nMessage-ID: <${id}@example.org>\r\n${header}\r\n\r\nSecret: ${proof}\r\n${body}\r\n-- \r\nSent from a phone\r\n`,
    );
  await mail('forged', { proof: 'a-guess' });
  await mail('stranger', { from: 'other.field@example.org' });
  await mail('vacation', { header: 'Auto-Submitted: auto-replied' });
  for (const id of ['first', 'first', 'second']) await mail(id);
  await mail('broken', { body: xml.replace('</content>', '') });

  await expect.poll(() => answers.all.length).toBe(3);
  expect(
    answers.all.map(([to, { performative, content }]) => [to, performative, content.code ?? content]).sort(),
  ).toEqual([
    ['field@example.org', 'inform', 1],
    ['field@example.org', 'inform', 2],
    ['field@example.org', 'not-understood', 'bad-input'],
  ]);
  await expect.poll(() => servers.subjectsOf('agents@example.org')).toEqual(['forged', 'stranger', 'vacation']);
  expect(gateway.output.stderr).not.toContain(secret);
});

test('over TLS, a peer is known by its certificate', async () => {
  const [north, south] = await Promise.all(
    ['north', 'south'].map(async (name) => ({
      name,
      site: new BridgedSite(),
      port: await freePort(),
      ...certificate(),
    })),
  );
  for (const [{ name, site, port, cert, key }, other] of [
    [north, south],
    [south, north],
  ]) {
    const peer = {
      url: `https://127.0.0.1:${other.port}/acc`,
      certificate: other.cert,
      ca: other.cert,
      form: 'fipa-xml',
    };
    await site.bridge({ platform: name, fipa: { port, cert, key, peers: { [other.name]: peer } } });
  }
  await south.site.deploy('gateway', south.site.sign(COUNTER, { accept: ['ops@north'] }));
  expect(await north.site.call('probe@south', 'add')).toBe(1);

  const { cert, key } = certificate();
  const message = { performative: 'request', sender: 'ops@north', receivers: ['probe@south'] };
  for (const shown of [{}, { cert: readFileSync(cert), key: readFileSync(key) }]) {
    const options = { ca: readFileSync(south.cert), ...shown };
    expect(await post(south.site.addresses.fipa, message, {}, connect, options)).toMatch(/^HTTP\/1.1 403/);
  }
});
