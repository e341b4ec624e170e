import { once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { expect, onTestFinished, test } from 'vitest';
import { MailAgents } from '../../gateway/features/bridge/mail-agents.ts';
import { PeerExchange } from '../../gateway/features/bridge/peer-exchange.ts';
import { parseBridgeSettings } from '../../gateway/features/bridge/settings.ts';
import { MailAccount } from '../../runtime/platform/node/mail/account.ts';
import { kindOf } from '../../runtime/platform/node/mail/refusals.ts';
import { World } from '../support/world.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];

test.each([
  ['DATA', '550 5.4.5 Daily user sending limit exceeded.', 'recipient'],
  ['DATA', '550-5.4.5 No.', 'recipient'],
  ['RCPT TO', '552 5.2.2 No room.', 'recipient'],
  ['RCPT TO', '550 5.2.1 This user is getting mail at too high a rate.', 'recipient'],
  ['DATA', '554 5.2.0 SubmissionQuotaExceededException', 'recipient'],
  ['RCPT TO', '451 4.7.1 Greylisted', 'recipient'],
  ['RCPT TO', '530 5.7.0 Authentication required', 'recipient'],
  ['MAIL FROM', '550 5.4.5 Daily limit', 'account'],
  ['RCPT TO', '550 5.1.1 No such user. Try again later with another address.', 'final'],
  ['RCPT TO', '550 5.2.1 This account is disabled.', 'final'],
  ['RCPT TO', '550 Unknown user', 'final'],
  ['DATA', '552 5.3.4 Message exceeds the limit', 'final'],
  ['DATA', '552 Message size exceeds the limit', 'final'],
  ['MAIL FROM', '552 Message size exceeds the limit', 'final'],
])('%s answered with "%s" concerns: %s', (command, response, kind) => {
  expect(kindOf({ command, response, responseCode: Number.parseInt(response, 10) })).toBe(kind);
});

const refusal = (response) =>
  Object.assign(new Error(response.slice(4)), { responseCode: Number.parseInt(response, 10) });

/** An SMTP server that refuses what it is told to, and an IMAP server that refuses every login. */
async function mailServers() {
  const servers = { taken: [], smtpLogins: 0, imapLogins: 0, refusals: {} };
  const smtp = new SMTPServer({
    allowInsecureAuth: true,
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth(_, __, done) {
      servers.smtpLogins++;
      done(servers.refusals.login && refusal(servers.refusals.login), { user: 'agents' });
    },
    async onData(stream, { envelope }, done) {
      const [to, mail] = [envelope.rcptTo[0].address.split('@')[0], await text(stream)];
      if (!servers.refusals[to]) servers.taken.push(`${to} ${/<content>(\w+)/.exec(mail)?.[1]}`);
      done(servers.refusals[to] && refusal(servers.refusals[to]));
    },
  });
  const imap = createServer((socket) => {
    socket.on('error', () => undefined).write('* OK [CAPABILITY IMAP4rev1] ready\r\n');
    createInterface(socket).on('line', (line) => {
      const [tag, command] = line.split(' ');
      if (command === 'LOGIN') servers.imapLogins++;
      socket.write(command === 'LOGIN' ? `${tag} NO [AUTHENTICATIONFAILED] Wrong password\r\n` : `${tag} OK done\r\n`);
    });
  });
  await Promise.all([smtp.server, imap].map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  onTestFinished(() => [smtp, imap].map((server) => server.close()));
  const urlOf = (scheme, server) => `${scheme}://agents:word@127.0.0.1:${server.address().port}?plaintext`;
  const senderOf = (name) => [name, { address: `${name}@example.org`, secret: name.repeat(16) }];
  const account = { address: 'agents@example.org', smtp: urlOf('smtp', smtp.server), imap: urlOf('imap', imap) };
  const mail = { ...account, senders: Object.fromEntries(['ann', 'bob', 'eve'].map(senderOf)) };
  return Object.assign(servers, { settings: parseBridgeSettings({ mail }, '.') });
}

test('mail that is refused for now outlasts giveUp, holds up nobody else, and arrives in order', async () => {
  const [world, servers] = [await new World().start(), await mailServers()];
  const { node, fleet } = world.gateway.up;
  const exchange = new PeerExchange(node, fleet, ['mail'], servers.settings.giveUp);
  const agents = new MailAgents(servers.settings.mail, exchange);
  onTestFinished(() => agents.close());
  await agents.start();
  const passing = (read) => expect.poll(() => world.pass(1000).then(read), { interval: 5, timeout: 20_000 });
  const failures = async () => (await world.gateway.inbox()).map(({ sender, content }) => `${sender} ${content.code}`);

  servers.refusals = { ann: '550 5.4.5 Daily user sending limit exceeded.', eve: '550 5.1.1 No such user.' };
  for (const [content, ...names] of [
    ['first', 'ann', 'eve'],
    ['second', 'ann', 'bob'],
  ])
    await world.run(
      node.operator.send({ performative: 'inform', receivers: names.map((name) => `${name}@mail`), content }),
    );
  await passing(() => servers.taken).toEqual(['bob second']);
  await world.pass(20 * HOUR);
  await passing(() => servers.smtpLogins).toBeGreaterThan(3);
  servers.refusals = {};
  await expect
    .poll(() => world.pass(MINUTE).then(() => servers.taken), { interval: 5, timeout: 20_000 })
    .toEqual(['bob second', 'ann first', 'ann second']);
  expect(await failures()).toEqual(['eve@mail denied']);
});

test('a refused SMTP login is tried less and less often, and no mail is given up for it', async () => {
  const [{ clock }, servers] = [new World(), await mailServers()];
  const account = new MailAccount(servers.settings.mail.account, clock);
  const send = () => account.send({ to: 'ann@example.org', subject: '', text: '<content>x' });
  servers.refusals.login = '535 5.7.8 Wrong password';
  const attempts = [];
  for (let minute = 0; minute < 32; minute++, await clock.advance(MINUTE)) {
    await expect(send()).rejects.toMatchObject({
      code: 'unreachable',
      message: expect.stringContaining('Wrong password'),
    });
    if (servers.smtpLogins > attempts.length) attempts.push(minute);
  }
  expect(attempts).toEqual([0, 1, 3, 7, 15, 31]);
  servers.refusals = {};
  await clock.advance(HOUR);
  await send();
  expect(servers.taken).toEqual(['ann x']);
});

test('a refused IMAP login is tried less and less often, up to once an hour, and is logged once', async () => {
  const servers = await mailServers();
  const [pauses, notices] = [[], []];
  let now = 0;
  const clock = {
    monotonic: () => now,
    after(milliseconds, run) {
      now += milliseconds;
      if (pauses.push(milliseconds / MINUTE) < 8) setImmediate(run);
      return () => undefined;
    },
  };
  const account = new MailAccount(servers.settings.mail.account, clock);
  account.watch({ notice: (notice) => notices.push(notice) });
  await expect.poll(() => pauses, { timeout: 20_000 }).toEqual([1, 2, 4, 8, 16, 32, 60, 60]);
  await account.close();
  expect([servers.imapLogins, notices]).toEqual([8, [expect.stringMatching(/Wrong password. Check the login/)]]);
});
